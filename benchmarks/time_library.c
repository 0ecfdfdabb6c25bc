/* usage: time_library THREADS RUNS IN.raw SIZES...   It prints the seconds of each run of a model with one output. */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "model.h"

static double now(void) {
    struct timespec moment;
    clock_gettime(CLOCK_MONOTONIC, &moment);
    return moment.tv_sec + moment.tv_nsec / 1e9;
}

static size_t count_bytes(const oarlock_tensor *tensor, const oarlock_shape *shape) {
    size_t bytes = tensor->element_bytes;
    for (int axis = 0; axis < shape->rank; axis++) bytes *= shape->sizes[axis];
    return bytes;
}

int main(int argc, char **argv) {
    model_context *context;
    oarlock_shape shape = {0, {0}}, result;
    for (int i = 4; i < argc; i++) shape.sizes[shape.rank++] = atoll(argv[i]);
    assert(!model_create_context(&context, "model.weights", atoi(argv[1]), NULL));
    assert(!model_output_shapes(context, &shape, &result, NULL));
    size_t bytes = count_bytes(model_inputs, &shape);
    void *input = malloc(bytes), *output = malloc(count_bytes(model_outputs, &result));
    assert(fread(input, 1, bytes, fopen(argv[3], "rb")) == bytes);
    for (int runs = atoi(argv[2]); runs > 0; runs--) {
        double began = now();
        assert(!model_run(context, &shape, (const void *const *)&input, &output, NULL));
        printf("%.9f\n", now() - began);
    }
    model_free_context(context);
    return 0;
}
