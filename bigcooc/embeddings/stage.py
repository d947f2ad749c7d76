"""The train command's entry: one model, or a blend of several."""

from bigcooc.cluster import Cluster
from bigcooc.embeddings.blend import blend_vectors
from bigcooc.embeddings.train import train_vectors
from bigcooc.registry import BLEND
from bigcooc.settings import TrainSettings
from bigcooc.store.artefact import Artefact
from bigcooc.store.build import Output
from bigcooc.store.corpus import Corpus
from bigcooc.store.files import Location
from bigcooc.store.sparse import Counts


def make_vectors(
    source: Location, output: Output, settings: TrainSettings, cluster: Cluster
) -> str:
    if settings.model == BLEND:
        return blend_vectors(Corpus(source), output, settings, cluster)
    opened = Counts(source) if Artefact(source).kind == "counts" else Corpus(source)
    return train_vectors(opened, output, settings, cluster)
