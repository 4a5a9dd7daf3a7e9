"""A job's peak memory leaves out the page cache."""

import pytest
from test_confinement import confined

CACHE_FILES = "head -c 200M /dev/zero >data; sync data; cat data >/dev/null"
HOLD_100M = "head -c 100M /dev/zero | tail >/dev/null"


@pytest.mark.parametrize(
    ("line", "least", "most"),
    [(CACHE_FILES, 0, 30), (HOLD_100M, 95, 130), (f"{HOLD_100M}; {CACHE_FILES}", 95, 130)],
    ids=["files", "a short spike", "both"],
)
def test_peak_memory_and_its_advice_leave_out_the_page_cache(host, line, least, most):
    confined(host, "memory")
    if host.out("stat -f -c %T .") == "tmpfs\n":
        pytest.skip("files in tmpfs are memory, and no cache")
    job = host.finished(host.alice.submit(line, "--mem 600M"))
    assert least <= job["peak_memory_mib"] <= most
    assert job["efficiency"]["fitted"]["memory_per_node_mib"] == 256
