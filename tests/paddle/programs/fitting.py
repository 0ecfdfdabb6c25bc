"""Programs that use `Model`, its callbacks, `summary` and `flops`."""

import copy

import numpy as np

PICTURES = np.random.default_rng(0).standard_normal((22, 1, 6, 6)).astype("float32")
CLASSES = np.random.default_rng(1).integers(0, 3, (22, 1))


def dataset(paddle, count=None):
    class Pictures(paddle.io.Dataset):
        def __getitem__(self, index):
            return PICTURES[index], CLASSES[index]

        def __len__(self):
            return len(PICTURES[:count])

    return Pictures()


def classifier(paddle, rate=0.05, seed=0, **options):
    nn = paddle.nn
    network = nn.Sequential(nn.Conv2D(1, 2, 3, bias_attr=False), nn.BatchNorm2D(2), nn.Flatten(), nn.Linear(32, 3))
    numbers = np.random.default_rng(seed)
    for weight in network.parameters():
        if not weight.stop_gradient:
            weight.set_value(numbers.uniform(-0.5, 0.5, weight.shape).astype("float32"))
    model = paddle.Model(network, paddle.static.InputSpec([None, 1, 6, 6], name="picture"))
    optimizer = paddle.optimizer.Adam(rate, parameters=model.parameters())
    model.prepare(optimizer, nn.CrossEntropyLoss(), paddle.metric.Accuracy(topk=(1, 2)), **options)
    return model


def scheduled(paddle, seed=0):
    return classifier(paddle, paddle.optimizer.lr.StepDecay(0.05, 2, 0.7), seed)


def fitted(paddle, model, callbacks=(), **options):
    """Each event, with its logs and the learning rate."""
    events = []

    class Diary(paddle.callbacks.Callback):
        def on_train_begin(self, logs=None):
            events.append(["begin", self.params["metrics"], self.params["steps"]])

        def on_train_batch_end(self, step, logs=None):
            events.append(["step", step, copy.deepcopy(logs), model._optimizer.get_lr()])

        def on_epoch_end(self, epoch, logs=None):
            events.append(["epoch", epoch, copy.deepcopy(logs)])

        def on_eval_end(self, logs=None):
            events.append(["eval", copy.deepcopy(logs)])

    model.fit(dataset(paddle), **{"batch_size": 8, "verbose": 0, "callbacks": [Diary(), *callbacks], **options})
    return events


def plain_fit(paddle, folder):
    model, data = scheduled(paddle), dataset(paddle, 10)
    events = fitted(paddle, model, eval_data=data, batch_size=(8, 4), epochs=3, eval_freq=2, save_dir=f"{folder}/plain")
    predictions = model.predict(data, 4, verbose=0), model.predict(data, 4, stack_outputs=True)
    return events, model.evaluate(data, 3), predictions, sorted(file.name for file in (folder / "plain").iterdir())


def accumulating(paddle, folder):
    by_epoch = paddle.callbacks.LRScheduler(by_step=False, by_epoch=True)
    options = {"epochs": 3, "batch_size": 4, "accumulate_grad_batches": 2, "drop_last": True, "shuffle": False}
    return fitted(paddle, scheduled(paddle), [by_epoch], **options)


def counted_steps(paddle, folder):
    model = classifier(paddle, amp_configs={"level": "O1", "init_loss_scaling": 8, "custom_black_list": ["add"]})
    return fitted(paddle, model, num_iters=5), model.evaluate(dataset(paddle), 4, num_iters=2)


def stopping_early(paddle, folder):
    stop = paddle.callbacks.EarlyStopping("acc_top1", patience=2, min_delta=0.11)
    events = fitted(paddle, classifier(paddle), [stop], eval_data=dataset(paddle), epochs=20, save_dir=f"{folder}/stop")
    return events, stop.best_value, sorted(file.name for file in (folder / "stop").iterdir())


def slowing_down(paddle, folder):
    class Applied(paddle.callbacks.Callback):
        """Paddle's callback changes what `get_lr` gives, but not the rate that the optimizer uses."""

        def on_eval_end(self, logs=None):
            self.model._optimizer.set_lr(self.model._optimizer.get_lr())

    slow = paddle.callbacks.ReduceLROnPlateau(factor=0.5, patience=1, min_delta=0.3, cooldown=2, min_lr=0.01)
    return fitted(paddle, classifier(paddle), [slow, Applied()], eval_data=dataset(paddle), epochs=9, batch_size=22)


def single_batches(paddle, folder):
    model, batch = classifier(paddle), ([PICTURES], [CLASSES])
    results = [model.train_batch(*batch, update=False), model.train_batch(*batch), model.eval_batch(*batch)]
    model.prepare(metrics=paddle.metric.Accuracy())
    return results, model.eval_batch(*batch), model.predict_batch(PICTURES)


def two_inputs_and_losses(paddle, folder):
    class Pair(paddle.nn.Layer):
        def __init__(self):
            super().__init__()
            self.weight = self.create_parameter([6], default_initializer=paddle.nn.initializer.Constant(0.5))

        def forward(self, left, right):
            return left * self.weight, right + self.weight

    model = paddle.Model(Pair())
    optimizer = paddle.optimizer.SGD(0.1, model.parameters())
    model.prepare(optimizer, lambda a, b, goal: [((a - goal) ** 2).mean(), (b**2).mean()])
    batches = [{"b": x[0], "a": x[1], "c": x[2]} for x in PICTURES[:4].transpose(0, 2, 1, 3)]
    model.fit(batches, epochs=2, verbose=0)
    return model.evaluate(batches, verbose=0), model.predict(batches, verbose=0)


def sizes(paddle, folder):
    nn = paddle.nn

    class Reader(nn.Layer):
        def __init__(self):
            super().__init__()
            self.token = self.create_parameter([8])
            self.words, self.unused = nn.Embedding(5, 8), nn.Linear(2, 2)
            self.rnn, self.mixer = nn.LSTM(8, 4, 2, "bidirect"), nn.TransformerEncoderLayer(8, 2, 16)
            self.words.weight.stop_gradient = True

        def forward(self, ids, shift):
            return self.mixer(self.mixer(self.rnn(self.words(ids) + self.token + shift)[0]))

    def count_max_pool(layer, inputs, output):
        layer.total_ops += 7 * int(output.numel())

    convolutions = nn.Sequential(
        *(nn.Conv2D(4, 6, 3, groups=2), nn.BatchNorm2D(6), nn.LeakyReLU(), nn.Conv2DTranspose(6, 9, 2, 2, groups=3)),
        *(nn.AvgPool2D(2), nn.MaxPool2D(2, 1), nn.AdaptiveAvgPool2D(2), nn.Flatten(), nn.Linear(36, 3)),
    )
    lenet = paddle.vision.LeNet()
    return [
        paddle.summary(Reader(), [(2, 3), (None, 3, 8)], ["int64", "float32"]),
        paddle.summary(convolutions, input=paddle.ones([2, 4, 10, 10])),
        paddle.summary(nn.Linear(3, 2), (1, 3)),
        paddle.summary(lenet, (-1, 1, 28, 28)),
        classifier(paddle).summary(),
        paddle.flops(convolutions, [2, 4, 10, 10], print_detail=True),
        paddle.flops(lenet, [1, 1, 28, 28], {nn.MaxPool2D: count_max_pool}),
    ]


def metrics(paddle, folder):
    chances, truth = 1 / (1 + np.exp(PICTURES[:, 0, 0, :1])), CLASSES % 2
    measures = paddle.metric.Precision(), paddle.metric.Recall(), paddle.metric.Auc()
    for measure, scores in zip(measures, (chances, chances, np.hstack([1 - chances, chances])), strict=True):
        measure.update(scores, truth)
    # Equal scores, and labels that are one-hot.
    accuracy, scores = paddle.metric.Accuracy((1, 2), "hit"), paddle.to_tensor(PICTURES[:, 0, 0, :3].round())
    accuracy.update(accuracy.compute(scores, paddle.to_tensor(np.eye(3, dtype="float32")[CLASSES[:, 0]])))
    return [(measure.name(), measure.accumulate()) for measure in (*measures, accuracy)]


PROGRAMS = (
    *(plain_fit, accumulating, counted_steps, stopping_early, slowing_down),
    *(single_batches, two_inputs_and_losses, sizes, metrics),
)


def resumed(paddle, folder):
    """Goes on from the checkpoint of `plain_fit`, with other initial weights, and runs the exported model."""
    model = scheduled(paddle, seed=1)
    model.load(f"{folder}/plain/final")
    return fitted(paddle, model), paddle.jit.load(f"{folder}/exported")(paddle.to_tensor(PICTURES[:5])).numpy()


def export(paddle, folder):
    model = classifier(paddle)
    model.load(f"{folder}/plain/0.pdparams", reset_optimizer=True)
    model.save(f"{folder}/exported", training=False)


def fitting_programs(paddle, folder):
    # Paddle's `flops` takes int() of an array of one element, which today's NumPy refuses.
    paddle.Tensor.__int__ = lambda tensor: int(tensor.item())
    results = {}
    for program in (*PROGRAMS, export, resumed):
        with paddle.utils.unique_name.guard():
            results[program.__name__] = program(paddle, folder)
    return results
