/* Runs a compiled model of one image input and one matrix output, with nothing but libc and threads.
 *
 * Usage: run_classifier WEIGHTS INPUT OUTPUT BATCH HEIGHT WIDTH
 * Prints the verdict of oarlock_sizes, of a run with a byte too few in its arena, and of a proper run;
 * then the output's shape. */

#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int oarlock_sizes(const int64_t *sizes, int64_t threads, int64_t *results);
int oarlock_run(const int64_t *sizes, void **tensors, const void *weights, void *arena, int64_t arena_bytes,
                void *pool, int64_t threads, int64_t *status, void *clock);
int oarlock_grow_pool(void *pool, int64_t threads);

enum { THREADS = 2, ALIGNMENT = 64 };

static _Alignas(ALIGNMENT) void *pool[POOL_BYTES / sizeof(void *)] = {SYSTEM_FUNCTIONS};

static void *allocate(size_t bytes) { return aligned_alloc(ALIGNMENT, (bytes / ALIGNMENT + 1) * ALIGNMENT); }

static void *read_file(const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file || fseek(file, 0, SEEK_END)) exit(1);
    size_t bytes = ftell(file);
    void *content = allocate(bytes);
    rewind(file);
    if (fread(content, 1, bytes, file) != bytes) exit(1);
    fclose(file);
    return content;
}

int main(int count, char **arguments) {
    if (count != 7 || oarlock_grow_pool(pool, THREADS)) return 1;
    int64_t sizes[] = {atol(arguments[4]), atol(arguments[5]), atol(arguments[6])};
    int64_t results[3] = {0}, status[STATUS_WORDS];
    int checked = oarlock_sizes(sizes, THREADS, results);

    size_t output_bytes = results[1] * results[2] * sizeof(float);
    void *weights = read_file(arguments[1]), *arena = allocate(results[0]);
    void *tensors[] = {read_file(arguments[2]), allocate(output_bytes)};
    int cramped = oarlock_run(sizes, tensors, weights, arena, results[0] - 1, pool, THREADS, status, NULL);
    int ran = oarlock_run(sizes, tensors, weights, arena, results[0], pool, THREADS, status, NULL);
    printf("%d %d %d %ld %ld\n", checked, cramped, ran, (long)results[1], (long)results[2]);

    FILE *output = fopen(arguments[3], "wb");
    return !output || fwrite(tensors[1], 1, output_bytes, output) != output_bytes || fclose(output);
}
