"""Tensors whose elements are not where their shape and address say."""

import programs
import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.testing import assert_close

import texc as te

copy = te.build(*programs.copy("float32"))
good = torch.ones(8)


def resized(size, start):
    whole = torch.ones(start + 8)
    view = whole[start:]
    whole.untyped_storage().resize_(size)
    return view


def fake():
    with FakeTensorMode():
        return torch.ones(16)[8:]


TENSORS = {
    "freed": lambda: resized(0, 0),
    "freed, with an offset": lambda: resized(0, 8),
    "a byte short": lambda: resized(63, 8),
    "fake": fake,
    "functional": lambda: torch._to_functional_tensor(torch.ones(8)),
    "meta": lambda: torch.ones(16, device="meta")[8:],
    "sparse": good.to_sparse,
    "mkldnn": good.to_mkldnn,
    "nested": lambda: torch.nested.nested_tensor([good], layout=torch.jagged),
}
WAYS_IN = {
    "input": copy,
    "out": lambda t: copy(good, out=t),
    "operator": te.ops.negative,
    "operator's out": lambda t: te.ops.negative(good, out=t),
    "constant": te.constant,
    "interpret": lambda t: te.interpret(*programs.copy("float32"), [t]),
    "load_onnx": lambda t: te.load_onnx(b"", {"x": t}),
    "to_device": te.cuda.to_device,
}


@pytest.mark.parametrize("way", WAYS_IN)
@pytest.mark.parametrize("kind", TENSORS)
def test_they_are_refused(kind, way):
    with pytest.raises(te.Error, match=r"storage|torch\.func"):
        WAYS_IN[way](TENSORS[kind]())


def test_a_function_refuses_freed_storage():
    with pytest.raises(te.Error, match="needs 64 bytes of storage, but has 0"):
        te.torch.function(*programs.copy("float32"))(resized(0, 8))


def test_another_librarys_array_with_no_address_is_refused():
    class Foreign:
        def __dlpack__(self, **options):
            return torch.utils.dlpack.to_dlpack(resized(0, 0))

        def __dlpack_device__(self):
            return 1, 0

    with pytest.raises(te.Error, match="no storage"):
        te.constant(Foreign())


def test_pytorchs_symbolic_zeros_can_be_read_but_not_written():
    zeros = torch._efficientzerotensor(16)[8:]
    assert_close(copy(zeros), torch.zeros(8))
    with pytest.raises(te.Error, match="storage"):
        copy(good, out=zeros)


def test_views_that_reach_the_end_of_their_storage_are_taken():
    for view in (torch.arange(9.0)[2::3], good[7:].expand(100), good[8:]):
        assert_close(copy(view), view)
        assert_close(te.ops.identity(view), view)


def test_a_function_gives_the_shapes_for_tensors_that_have_no_data():
    extremes = te.torch.function(*programs.extremes())
    peak, place = extremes(torch.ones(4, 5, device="meta"))
    assert (peak.shape, peak.is_meta, place.dtype) == ((4,), True, torch.int64)
    with FakeTensorMode():
        assert extremes(torch.ones(4, 5))[0].shape == (4,)
