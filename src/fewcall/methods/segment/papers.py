"""The papers' tables: each row's recipe, and its F on that year's official validation set."""

PAPERS = {
    "zhang-2021": {"protonet-2021": 41.48, "protonet-2021-neg": 47.54, "resnet12": 57.10},
    "sun-2024": {
        "baseline-2024": 52.14,
        "lif-protonet-1": 51.43,
        "lif-protonet-2": 53.72,
        "lif-protonet-3": 51.83,
        "lif-protonet-4": 55.49,
    },
}
