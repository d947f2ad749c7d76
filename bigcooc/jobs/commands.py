"""The commands that build one configuration by itself."""

import os
from dataclasses import fields
from typing import Any

from bigcooc.embeddings.models import canonical
from bigcooc.jobs.schema import Configuration
from bigcooc.settings import TrainSettings, option


def rebuild_commands(configuration: Configuration, corpus: str) -> list[list[str]]:
    source = corpus if "://" in corpus else _shortest(corpus)
    if train := configuration.train:
        usual = canonical(TrainSettings(train.model))
        options = ["--model", train.model, *_options(train, usual)]
        return [["bigcooc", "train", source, "--out", "vectors", *options]]
    commands = []
    stages = ("count", "counts"), ("weight", "weighted"), ("svd", "vectors")
    for (command, out), settings in zip(stages, configuration, strict=False):
        if settings:
            options = _options(settings, type(settings)())
            commands.append(["bigcooc", command, source, "--out", out, *options])
            source = out
    return commands


def _shortest(path: str) -> str:
    here = os.path.join(os.getcwd(), "")
    return os.path.join(".", path.removeprefix(here)) if path.startswith(here) else path


def _options(settings: Any, usual: Any) -> list[str]:
    options = []
    for field in fields(settings):
        value = getattr(settings, field.name)
        if value != getattr(usual, field.name):
            options.append(f"--{option(field.name)}")
            options += [] if value is True else [str(value).removesuffix(".0")]
    return options
