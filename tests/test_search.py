import numpy as np
import pytest
from scipy.spatial.distance import cdist

from cippus import words as asmk
from cippus.arrays import from_code, to_code, unit
from cippus.search import code_similarity, prominence, shortlist
from cippus.words import InvertedFile, Vocabulary


def plain_words(centroids, cells, per_cell):
    """Each word's signs, by the definition."""
    sums = {}
    for cell, distances in zip(cells, cdist(cells, centroids), strict=True):
        for word in np.argsort(distances)[:per_cell]:
            sums[word] = sums.get(word, 0) + cell - centroids[word]
    return {word: np.sign(total[: asmk.SIGN_BITS]) for word, total in sums.items()}


def plain_score(query, photo):
    shared = query.keys() & photo.keys()
    near = [w for w in shared if (query[w] != photo[w]).sum() <= asmk.MAX_DISTANCE]
    total = sum(np.mean(query[w] * photo[w]) ** asmk.KERNEL_POWER for w in near)
    return total / len(photo) ** asmk.COUNT_POWER / len(query) ** 0.5


@pytest.mark.parametrize("block", [7, 1 << 15])
@pytest.mark.parametrize("seed", range(3))
def test_the_inverted_file_scores_as_the_definition_does(seed, block, monkeypatch):
    monkeypatch.setattr(asmk, "_BLOCK_POSTINGS", block)
    random = np.random.default_rng(seed)
    centroids = 0.5 * unit(random.standard_normal((37, 64), np.float32))
    photos = [unit(random.standard_normal((n, 64), np.float32)) for n in (1, 50, 13, 31, 9)]
    query = unit(photos[3] + 0.05 * random.standard_normal((31, 64), np.float32))
    vocabulary = Vocabulary(centroids)
    stored = [vocabulary.aggregate(cells, 1) for cells in photos]
    index = InvertedFile.of(np.concatenate(stored), np.array([len(s) for s in stored]), 37)

    scores = index.scores(vocabulary.aggregate(query, 2))

    asked = plain_words(centroids, query, 2)
    assert scores == pytest.approx(
        [plain_score(asked, plain_words(centroids, p, 1)) for p in photos]
    )
    assert scores.argmax() == 3
    for before, after in zip(stored, index.by_photo(), strict=True):
        assert sorted(before.tolist()) == after.tolist()


@pytest.mark.parametrize("rows", [1, 255, 3001])
def test_code_similarity_is_the_cosine_of_the_signs(rows):
    vectors = np.random.default_rng(rows).standard_normal((rows, 512), np.float32)
    codes, expected = to_code(vectors), 1 - cdist(np.sign(vectors), np.sign(vectors[:1]), "cosine")
    assert code_similarity(codes, codes[0]) == pytest.approx(expected[:, 0])
    assert from_code(codes) == pytest.approx(np.sign(vectors) / 512**0.5)


def test_an_item_with_many_photos_leaves_room_for_its_rivals():
    items = np.r_[np.zeros(500, int), np.arange(1, 50)]
    chosen = shortlist(-np.arange(549.0), items, 6)
    assert chosen.tolist() == [0, 1, 500, 501, 502, 503]


def test_photos_that_are_left_out_do_not_fill_a_shortlist():
    assert shortlist(np.array([-np.inf, 1, -np.inf, 2]), np.arange(4), 3).tolist() == [3, 1]


def test_prominence_ignores_the_scale_of_scores_and_further_photos_of_the_leader():
    scores, items = np.linspace(0.05, 0.01, 30), np.arange(30)
    expected = prominence(scores, items)
    assert prominence(3 * scores, items) == pytest.approx(expected)
    more = prominence(np.r_[scores, [0.05] * 20], np.r_[items, [0] * 20])
    assert more[:30] == pytest.approx(expected)
