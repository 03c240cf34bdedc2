"""The U-Net that speed is compared with, on CPU PyTorch: 2D, at 128 x 128, with five levels."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import nn
from torch.nn import functional

import napari_trusseg as ts
from napari_trusseg.shapes.regions import largest_region

SIDE, BATCH, STEPS = 128, 8, 2000
WIDTHS = (12, 24, 48, 96, 128)
_HAS_BFLOAT16 = any(has for name, has in torch.cpu.get_capabilities().items() if "bf16" in name)


class UNet(nn.Module):
    """Two normalised convolutions a level, with skip connections."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.ModuleList(_level(*sizes) for sizes in pairwise((1, *WIDTHS)))
        pairs = pairwise(WIDTHS[::-1])
        self.decoder = nn.ModuleList(_level(coarse + fine, fine) for coarse, fine in pairs)
        self.head = nn.Conv2d(WIDTHS[0], 1, 1)
        self.to(memory_format=torch.channels_last)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        """Return the log-odds of prostate."""
        maps = [self.encoder[0](images.contiguous(memory_format=torch.channels_last))]
        for level in self.encoder[1:]:
            maps.append(level(functional.max_pool2d(maps[-1], 2)))
        for level in self.decoder:
            enlarged = functional.interpolate(maps.pop(), scale_factor=2)
            maps[-1] = level(torch.cat([enlarged, maps[-1]], dim=1))
        return self.head(maps[0])


def fit(cases: Sequence[ts.Case]) -> UNet:
    """Train on warped slices, by cross-entropy and Dice, in bfloat16 where that is faster."""
    torch.manual_seed(0)
    pairs = torch.cat([torch.cat([_slices(c.scan.pixels), _slices(c.mask)], dim=1) for c in cases])
    network = UNet()
    optimiser = torch.optim.AdamW(network.parameters())
    rates = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.003, total_steps=STEPS)
    for _ in range(STEPS):
        batch = pairs[torch.randint(len(pairs), (BATCH,))]
        warps = torch.normal(torch.eye(2, 3).expand(BATCH, 2, 3), 0.08)
        warps[: BATCH // 2, :, 0] *= -1
        grids = functional.affine_grid(warps, list(batch.shape), align_corners=False)
        images, truths = functional.grid_sample(batch, grids, align_corners=False).split(1, dim=1)
        power, gain = torch.normal(0, 0.25, (2, BATCH, 1, 1, 1)).exp()
        with torch.autocast("cpu", enabled=_HAS_BFLOAT16):
            log_odds = network(torch.normal(gain * images**power, 0.02)).float()
        found = log_odds.sigmoid()
        overlap = 2 * (found * truths).sum() / (found.sum() + truths.sum())
        optimiser.zero_grad()
        (functional.binary_cross_entropy_with_logits(log_odds, truths) - overlap).backward()
        optimiser.step()
        rates.step()
    return network.eval()


@torch.inference_mode()
def segment(network: UNet, scan: ts.Scan) -> np.ndarray:
    """Average with the mirror image, as `learned` does, and keep the largest region."""
    images = _slices(scan.pixels)
    log_odds = network(images) + network(images.flip(-1)).flip(-1)
    found = functional.interpolate(log_odds, scan.pixels.shape[-2:]).numpy() > 0
    return largest_region(found.reshape(scan.pixels.shape))


def _level(inputs: int, outputs: int) -> nn.Sequential:
    level = nn.Sequential()
    for size in inputs, outputs:
        level.extend(
            [nn.Conv2d(size, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.LeakyReLU()]
        )
    return level


def _slices(array: np.ndarray) -> torch.Tensor:
    planes = torch.from_numpy((array / array.max()).astype(np.float32))
    return functional.interpolate(planes.reshape(-1, 1, *array.shape[-2:]), SIDE, mode="area")
