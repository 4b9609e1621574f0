import subprocess
import sys
from pathlib import Path

from tests.extract import generated

SEEDS = [str(seed) for seed in range(40)]


def test_generated_markup_is_read_under_a_cap_on_memory():
    command = [sys.executable, "-m", generated.__name__, *SEEDS]
    result = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, check=False)
    assert result.stdout.split() == SEEDS, result.stderr
