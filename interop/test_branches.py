"""What other people's clients read after merges."""

import pyarrow as pa
import pytest
from harness import points, write


def publish(catalog, ref, name, /, **columns):
    return catalog.run("publish", "parks", write(catalog.root.parent / name, columns), "--ref", ref)["version"]


@pytest.mark.parametrize("first_on_main", [True, False])
def test_each_branch_s_column_reads_its_own_values(branched, first_on_main):
    if first_on_main:
        publish(branched, "main", "empty.parquet", id=pa.array([], pa.int64()))
    for name in ("a", "b"):
        branched.run("branch", name)
    publish(branched, "a", "a.parquet", height=[10], id=[1], geometry=points(1))
    publish(branched, "b", "b.parquet", width=[20], id=[2], geometry=points(1, 1))
    branched.run("merge", "b")
    branched.run("merge", "a")

    assert branched.query("parks", "SELECT id, height, width FROM t ORDER BY id") == [(1, 10, None), (2, None, 20)]
    assert branched.scan("parks", where="height = 10")["id"].to_pylist() == [1]
    assert branched.scan("parks", where="width > 0")["id"].to_pylist() == [2]


def test_filter_finds_a_merged_file_whose_column_was_wider_on_its_branch(branched):
    publish(branched, "main", "a.parquet", id=pa.array([1], pa.int32()))
    branched.run("branch", "dev")
    publish(branched, "dev", "wide.parquet", id=[2**40])
    publish(branched, "dev", "b.parquet", id=pa.array([2], pa.int32()))
    branched.run("cherry-pick", "dev")

    assert branched.scan("parks", where="id = 2").to_pydict() == {"id": [2]}
    assert branched.query("parks", "SELECT id FROM t WHERE id > 1") == [(2,)]


def test_withdrawn_version_is_still_a_tag_after_a_reset(branched):
    publish(branched, "main", "a.parquet", id=[1])
    publish(branched, "main", "a.parquet", id=[2], name=["two"])
    branched.run("branch", "main", "--reset", "main~1")

    assert branched.scan("parks").to_pydict() == {"id": [1]}
    assert branched.scan("parks", "1.1.0").to_pydict() == {"id": [2], "name": ["two"]}
