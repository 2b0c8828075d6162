import itertools

import pytest
import torch

from fairseq_ctx.compat.processor import cpu_has_vnni
from fairseq_ctx.kernels import autocast, int16, library

needs_kernel = pytest.mark.skipif(
    not library.available(), reason="needs an x86 processor with AVX2"
)


def error(result, expected):
    return float((result - expected).norm() / expected.norm())


@needs_kernel
@pytest.mark.parametrize(
    "shape", [(1, 1, 1), (7, 3, 5), (48, 256, 16), (49, 257, 17), (203, 700, 90)]
)
@pytest.mark.parametrize("threads", [1, 2])
def test_products_are_close_in_every_layout(shape, threads, monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
    torch.manual_seed(1)
    m, k, n = shape
    lefts = torch.randn(m, k), torch.randn(k, m).T, torch.randn(m, 2 * k)[:, ::2]
    rights = torch.randn(k, n), torch.randn(n, k).T, torch.randn(1, n).expand(k, n)
    bias, start = torch.randn(n), torch.randn(m, n)
    for a, b in itertools.product(lefts, rights):
        assert error(int16.matmul(a, b), a @ b) < 1e-3
        assert error(int16.matmul(a, b, bias=bias), a @ b + bias) < 1e-3
        assert error(int16.matmul(a, b, into=start.clone()), a @ b + start) < 1e-3


@needs_kernel
@pytest.mark.skipif(not cpu_has_vnni(), reason="needs a processor with AVX-512 VNNI")
def test_the_wide_kernel_gives_the_bits_of_the_narrow_one():
    """It takes 64 columns at a time, so a narrower matrix goes through the kernel for AVX2."""
    torch.manual_seed(1)
    b, bias = torch.randn(601, 150), torch.randn(150)
    for a in (torch.randn(55, 601), torch.randn(601, 55).T):
        parts = zip(b.split(32, dim=1), bias.split(32), strict=True)
        narrow = torch.cat([int16.matmul(a, columns, bias=part) for columns, part in parts], dim=1)
        assert torch.equal(int16.matmul(a, b, bias=bias), narrow)


@needs_kernel
@pytest.mark.parametrize("shape", [(1, 1, 64), (64, 128, 64), (131, 77, 192)])
def test_sparse_products_are_exact_in_every_layout(shape):
    torch.manual_seed(1)
    m, k, n = shape
    lefts = (torch.randn(m, k) - 1).relu(), (torch.randn(k, m) - 1).relu().T, torch.ones(m, k)
    bias, start = torch.randn(n), torch.randn(m, n)
    for a, b in itertools.product(lefts, (torch.randn(k, n), torch.randn(n, k).T)):
        assert error(int16.matmul(a, b, bias=bias, sparse=True), a @ b + bias) < 1e-5
        assert error(int16.matmul(a, b, into=start.clone(), sparse=True), a @ b + start) < 1e-5


@needs_kernel
def test_extreme_values_neither_overflow_nor_hide_a_nan():
    a = torch.tensor([[1e-20], [0.0], [-1e20], [torch.nan]]).repeat(1, 512)
    for left in (a, a.T.contiguous().T):
        result = int16.matmul(left, torch.ones(512, 3))
        torch.testing.assert_close(
            result, a @ torch.ones(512, 3), rtol=1e-5, atol=0, equal_nan=True
        )


@needs_kernel
def test_operands_that_would_be_misread_are_refused():
    with pytest.raises(TypeError):
        int16.matmul(torch.ones(2, 2).half(), torch.ones(2, 2))
    with pytest.raises(ValueError, match="cannot multiply"):
        int16.matmul(torch.ones(2, 3), torch.ones(2, 2))


@needs_kernel
@pytest.mark.parametrize("active", [0.05, 0.5])
def test_feed_forward_block_has_close_gradients(active):
    torch.manual_seed(1)
    shapes = (70, 64), (100, 64), (100,), (64, 100), (64,)
    inputs = [torch.randn(shape, requires_grad=True) for shape in shapes]
    mask = torch.rand(70, 100) < active

    def gradients(precision):
        with autocast.autocast(precision, torch.device("cpu")):
            output = autocast.linear(autocast.linear(*inputs[:3]) * mask, *inputs[3:])
        return torch.autograd.grad(output.square().sum(), inputs)

    assert int16.mostly_zero(mask.float()) == (active < 0.2)
    assert all(0 < e < 2e-3 for e in map(error, gradients("int16"), gradients("off")))


@pytest.mark.parametrize(
    ("extensions", "vectors", "built", "expected"),
    [
        ("bf16 vnni", "AVX512", True, "bf16"),
        ("vnni", "AVX512", True, "int16"),
        ("", "AVX512", True, "off"),
        ("", "AVX2", True, "int16"),
        ("", "AVX2", False, "off"),
    ],
)
def test_auto_follows_the_processor(extensions, vectors, built, expected, monkeypatch):
    monkeypatch.setattr(autocast, "cpu_has_bf16", lambda: "bf16" in extensions)
    monkeypatch.setattr(autocast, "cpu_has_vnni", lambda: "vnni" in extensions)
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: vectors)
    monkeypatch.setattr(library, "available", lambda: built)
    assert autocast.choose_precision("auto", torch.ones(1)) == expected
    assert autocast.choose_precision("auto", torch.ones(1).half()) == "off"
