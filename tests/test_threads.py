import pytest

from svmclass.threads import in_batches


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("count", [0, 1, 50_000])
def test_batches_give_every_result_once_and_in_order(count, threads):
    assert list(in_batches(lambda batch: list(map(str, batch)), range(count), threads)) == list(
        map(str, range(count))
    )
