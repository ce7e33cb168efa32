"""Giving rows their vectors: by joining the fitted hert_plus as queries do, or by fitting it anew."""

from collections.abc import Sequence

import numpy as np

from hert.methods.plus.formulas import edge_size, placed, unit
from hert.parallel import ordered_map
from hert.progress import progress
from hert.search.finding.closeness import calibrate, sampled
from hert.search.finding.model import Model, stacked
from hert.search.finding.vectors import SCALE, vector_columns
from hert.search.finding.words import BACKBONE
from hert.search.settings import IndexSettings
from hert.search.shapes import Arrays
from hert.search.store.reader import Store
from hert.search.store.record import Record
from hert.search.store.writer import Entry, Writer

TURNOVER = 0.05  # once this share of the fitted rows has come or gone, the model is fitted again
BLOCK = 4096


def with_rows(writer: Writer, record: Record, paths: Sequence[str], threads: int) -> Record:
    """The record once these files have rows. A record without a layout asks for a new fit."""
    if record.layout:
        entries = writer.entries(paths)
        joined = record.layout.rows - record.fitted + len(entries)
        if joined + writer.database.value("SELECT count(*) FROM removed") < TURNOVER * record.fitted:
            return _join(writer, record, entries, threads) if entries else record
    return _fit(writer, record, threads)


def _join(writer: Writer, record: Record, entries: Sequence[Entry], threads: int) -> Record:
    store = Store(writer.folder, writer.database, record)
    model, ranked = Model(store), [entry for entry in entries if entry.ranked]
    points, pictured = _placed(writer, ranked, store.fit, store.columns)
    embedding = np.array(list(progress(ordered_map(model.attach, points, threads), "joining", len(points))))
    vectors = vector_columns(points, embedding, record.spec.settings.exact_up_to, store.fit)[1]
    return writer.add_rows(record, entries, _for_all(entries, vectors | pictured))


def _fit(writer: Writer, record: Record, threads: int) -> Record:
    """No label enters, since a query comes with none."""
    from hert.compute import one_thread

    settings, entries = record.spec.settings, writer.entries()
    ranked = [entry for entry in entries if entry.ranked]
    sample = _features(writer, [ranked[at] for at in sampled(len(ranked))])
    with one_thread():
        fit = _metric(writer, ranked, settings, threads) | {"closeness": calibrate(sample)}
        points, pictured = _placed(writer, ranked, fit, sample)
        embedding, centres = _diffused(points, settings, threads)
    centres, vectors = vector_columns(points, embedding, settings.exact_up_to, centres)
    del points, embedding
    return writer.start_over(record, fit | centres, entries, _for_all(entries, vectors | pictured))


def _metric(writer: Writer, entries: Sequence[Entry], settings: IndexSettings, threads: int) -> Arrays:
    import torch

    from hert.compute import Compute
    from hert.methods.inputs import feature_tensors
    from hert.methods.plus.metric import SAMPLE, learn_metric
    from hert.methods.task import Objects, Task

    drawn = np.sort(np.random.default_rng(0).permutation(len(entries))[:SAMPLE])
    objects = Objects(_features(writer, [entries[at] for at in drawn]), np.empty((len(drawn), 0), np.int64))
    nothing, compute = np.empty(0, np.int64), Compute.choose("cpu", threads)
    features, task = feature_tensors(objects, compute), Task(objects, nothing, nothing, ())
    coarse = torch.from_numpy(objects.coarse)
    metric = learn_metric(list(features.values()), coarse, task, settings.hert_plus, compute)
    return {name: values.numpy() for name, values in vars(metric).items()}


def _diffused(points: np.ndarray, settings: IndexSettings, threads: int) -> tuple[np.ndarray, Arrays]:
    """The embedding, and the centres of the points' cells if it took any to find their neighbours."""
    import torch

    from hert.compute import Compute
    from hert.methods.neighbours import Neighbours, nearest
    from hert.methods.plus.model import spread

    k, centres = min(edge_size(settings.hert_plus), len(points)), {}
    if len(points) <= settings.exact_up_to:
        neighbours = nearest(torch.from_numpy(points), k, Compute.choose("cpu", threads))
    else:
        from hert.search.finding.clusters import centres_of, likely_neighbours

        centres["points_centres"] = centres_of(points)
        index, cosines = likely_neighbours(points, centres["points_centres"], k, threads)
        neighbours = Neighbours(*map(torch.from_numpy, (points, index, 2 - 2 * cosines)))
    return spread(neighbours, torch.empty(len(points), 0), [], settings.hert_plus)[1].numpy(), centres


def _placed(writer: Writer, entries: Sequence[Entry], fit: Arrays, like: Arrays) -> tuple[np.ndarray, Arrays]:
    """The points, and the column that words and photos are compared with, if `like` has such rows.

    Block by block, as the features of a million parts would take many gigabytes.
    """
    points = np.empty((len(entries), len(fit["weights"]) * fit["projection"].shape[1]), np.float32)
    pictured = (
        {BACKBONE: np.empty((len(points), like[BACKBONE].shape[1]), np.int16)} if BACKBONE in like else {}
    )
    starts = range(0, len(entries), BLOCK)
    for start in progress(starts, "reading features", len(starts)):
        features = _features(writer, entries[rows := slice(start, start + BLOCK)])
        points[rows] = placed(list(features.values()), fit["mean"], fit["projection"], fit["weights"])
        if pictured:
            pictured[BACKBONE][rows] = np.rint(SCALE * unit(features[BACKBONE]))
    return points, pictured


def _features(writer: Writer, entries: Sequence[Entry]) -> Arrays:
    return stacked([writer.shapes.features(entry.key, entry.body) for entry in entries])


def _for_all(entries: Sequence[Entry], columns: Arrays) -> Arrays:
    """With zeros for the entries that have no features."""
    ranked = np.array([entry.ranked for entry in entries], bool)
    if ranked.all():
        return columns
    full = {name: np.zeros((len(ranked), *rows.shape[1:]), rows.dtype) for name, rows in columns.items()}
    for name, rows in columns.items():
        full[name][ranked] = rows
    return full
