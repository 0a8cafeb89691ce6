import numpy as np
import pytest

from rashowidgets.runtime.arrays import aligned_zeros
from rashowidgets.runtime.checks import read_seed
from rashowidgets.runtime.notices import percent
from rashowidgets.runtime.words import amount


def test_a_share_is_never_rounded_to_none_or_all():
    shares = [0, 0.0004, 0.125, 0.5, 0.9996, 1]
    assert list(map(percent, shares)) == ["0%", "<0.1%", "12.5%", "50%", ">99.9%", "100%"]
    assert [percent(share, 0) for share in (0.004, 0.126, 0.996)] == ["<1%", "13%", ">99%"]


def test_an_amount_near_a_thousand_has_no_exponent():
    assert list(map(amount, [0.12345, 999.7, -12345.6])) == ["0.123", "1,000", "-12,346"]


@pytest.mark.parametrize("dtype", [np.int32, np.float32, np.float64])
def test_aligned_zeros(dtype):
    for zeros in [aligned_zeros(3, length, dtype=dtype) for length in range(1, 20)]:
        assert (zeros.ctypes.data % 64, zeros.dtype, zeros.any()) == (0, dtype, False)


def test_a_seed_is_kept_drawn_or_refused():
    assert read_seed(np.int64(7)) == 7
    assert read_seed(np.random.RandomState(1)) == read_seed(np.random.RandomState(1))
    with pytest.raises(ValueError, match="random_state must be a whole number"):
        read_seed("7")
