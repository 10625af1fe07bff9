"""Finds the target in a view, by cross-attention from each of the view's cells to the templates' cells."""

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, interpolate, one_hot, relu

from pursuit_nodes.tracking.catch_up.appearance import FEATURE_CHANNELS, VIEW_CELLS, VIEW_SIZES
from pursuit_nodes.training.appearance.episodes import NOW, Episodes
from pursuit_nodes.training.appearance.sprites import pixel_centres

KEY_CHANNELS = VALUE_CHANNELS = 32
CONTEXT_CHANNELS = 96
LABEL_CHANNELS = 7
CONTRAST_FLOOR_LEVELS = 12.0
CLIP_DEVIATIONS = 6.0  # mean absolute deviations; a narrow range loses less to 8 bits


def _layer(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    padding = (size - stride + 1) // 2
    return nn.Sequential(nn.Conv2d(inputs, outputs, size, stride, padding, bias=False), nn.BatchNorm2d(outputs))


class _Residual(nn.Module):
    def __init__(self, width: int, depth: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(_layer(width, width) for _ in range(depth))

    def forward(self, maps: Tensor) -> Tensor:
        for layer in self.layers:
            maps = relu(maps + layer(maps))
        return maps


def _stage(inputs: int, outputs: int, depth: int, size: int = 3, stride: int = 2) -> nn.Sequential:
    return nn.Sequential(_layer(inputs, outputs, size, stride), nn.ReLU(), _Residual(outputs, depth))


def _foveation() -> Tensor:
    """(pooled cells, cells): keeps each cell of a template's middle half, and averages the others in fours."""
    place = torch.cartesian_prod(*[torch.arange(VIEW_CELLS)] * 2)
    central = ((place >= VIEW_CELLS // 4) & (place < VIEW_CELLS - VIEW_CELLS // 4)).all(1, True)
    members = one_hot(torch.where(central, place, place // 2 * 2).unique(dim=0, return_inverse=True)[1]).T
    return members / members.sum(1, True)


def _normalised(vectors: Tensor) -> Tensor:
    return vectors * ((vectors * vectors).sum(-1, True) + 1e-6).rsqrt()


class AppearanceNetwork(nn.Module):
    """Positions run from -1 to 1 across a view; a box is centre x, y, width, height."""

    cells: Tensor
    foveation: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.backbone = nn.Sequential(_stage(3, 32, 1, size=6, stride=4), _stage(32, FEATURE_CHANNELS, 2))
        self.key = nn.Linear(FEATURE_CHANNELS, KEY_CHANNELS)
        self.sharpness = nn.Parameter(torch.full((2, 1, 1), 2.3))
        self.value, self.label = nn.Linear(FEATURE_CHANNELS, VALUE_CHANNELS), nn.Linear(LABEL_CHANNELS, VALUE_CHANNELS)
        self.prototype = nn.Linear(2 * FEATURE_CHANNELS, FEATURE_CHANNELS)
        self.fuse = _stage(2 * FEATURE_CHANNELS + 2 * VALUE_CHANNELS, FEATURE_CHANNELS, 1, size=1, stride=1)
        coarse = _stage(FEATURE_CHANNELS, CONTEXT_CHANNELS, 2)
        self.context = nn.Sequential(coarse, _layer(CONTEXT_CHANNELS, FEATURE_CHANNELS, 1))
        self.refine = _Residual(FEATURE_CHANNELS, 2)
        self.answer = nn.Conv2d(FEATURE_CHANNELS, 7, 1)
        nn.init.normal_(self.answer.weight, std=0.005)
        self.answer.bias = nn.Parameter(torch.tensor([-4.0, 0, -2, 0, 0, 0, 0]))
        self.register_buffer("cells", pixel_centres(VIEW_CELLS, torch.device("cpu")).flatten(0, 1), persistent=False)
        self.register_buffer("foveation", _foveation(), persistent=False)

    def describe(self, images: Tensor) -> Tensor:
        """Features (n, cells, channels) of images (n, side, side, 3) from 0 to 255, whatever their exposure."""
        sample = images[:, 2::4]
        mean = sample.mean((1, 2, 3), True)
        gain = 1 / ((sample - mean).abs().mean((1, 2, 3), True) + CONTRAST_FLOOR_LEVELS)
        images = ((images - mean) * gain).clamp(-CLIP_DEVIATIONS, CLIP_DEVIATIONS)
        return self.backbone(images.permute(0, 3, 1, 2)).permute(0, 2, 3, 1).flatten(1, 2)

    def remember(self, templates: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The memory of an initial and a recent template (n, 2, cells, channels) with their boxes (n, 2, 4).

        Each cell's key, its value (which encodes its place in the box), and a weight for each channel.
        """
        templates = self.foveation @ templates
        with torch.autocast(templates.device.type, enabled=False):
            places = self.foveation @ self.cells
        offsets, half = places - boxes[:, :, None, :2], boxes[:, :, None, 2:] / 2
        within = ((half - offsets.abs()) * (1.5 * VIEW_CELLS) + 0.5).sigmoid()
        inside = within[..., :1] * within[..., 1:]
        place = (offsets / (half + 1 / VIEW_CELLS)).clamp(-2, 2)
        near = (-0.4 * (place * place).sum(-1, True)).exp()
        labels = torch.cat([3 * inside, 3 * near * place, 12 * near * offsets, 8 * near * half], -1)
        values = relu(self.value(templates) + self.label(labels))
        keys = _normalised(self.key(templates)) * self.sharpness.exp()
        prototypes = (inside / (inside.sum(2, True) + 1e-3)).transpose(2, 3) @ templates
        return keys.transpose(2, 3), values, self.prototype(prototypes.flatten(1))[:, None]

    def locate(self, features: Tensor, keys: Tensor, values: Tensor, emphasis: Tensor) -> tuple[Tensor, Tensor]:
        """For each cell: logits (n, cells, 3) of being the target's centre, of its box's IoU with the true one,
        and of showing the target; and that box (n, cells, 4)."""
        attended = (_normalised(self.key(features))[:, None] @ keys).softmax(-1) @ values
        evidence = torch.cat([features, features * emphasis, attended[:, 0], attended[:, 1]], -1)
        maps = self.fuse(evidence.unflatten(1, (VIEW_CELLS, VIEW_CELLS)).permute(0, 3, 1, 2))
        maps = self.refine(relu(maps + interpolate(self.context(maps), scale_factor=2.0)))
        with torch.autocast(maps.device.type, enabled=False):
            answer = self.answer(maps.float()).flatten(2).transpose(1, 2)
        centres, sizes = self.cells + 0.25 * answer[..., 3:5], (2 / VIEW_SIZES) * answer[..., 5:].clamp(-3, 3).exp()
        return answer[..., :3], torch.cat([centres, sizes], -1)

    def search(self, image: Tensor, keys: Tensor, values: Tensor, emphasis: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """As the tracker calls it, for one uint8 view (VIEW_PX, VIEW_PX, 3): its features, probabilities and boxes."""
        features = self.describe(image[None].float())
        logits, boxes = self.locate(features, keys, values, emphasis)
        return features[0], logits[0].sigmoid(), boxes[0]

    def loss(self, episodes: Episodes) -> tuple[Tensor, Tensor]:
        """The loss, and the mean IoU of the best cell's box where the target is visible."""
        features = self.describe(episodes.images.flatten(0, 1)).unflatten(0, episodes.images.shape[:2])
        logits, boxes = self.locate(features[:, NOW], *self.remember(features[:, :NOW], episodes.boxes[:, :NOW]))
        centre_logits, iou_logits, mask_logits = logits.unbind(-1)
        true, present = episodes.boxes[:, NOW, None], episodes.present[:, None]
        distance = ((self.cells - true[..., :2]) / (0.16 * true[..., 2:] + 0.04)).square().sum(-1)
        peak = (-0.5 * (distance - distance.amin(1, True))).exp() * present
        weights = peak / (peak.sum(1, True) + 1e-6) * present
        iou = _iou(boxes, true)
        centre_error = ((boxes[..., :2] - true[..., :2]) / true[..., 2:]).abs()
        box_error = centre_error + (boxes[..., 2:] / true[..., 2:]).log().abs() / 2
        iou_loss = binary_cross_entropy_with_logits(iou_logits, iou.detach(), reduction="none")
        located = weights * (3 * (1 - iou) + 1.5 * box_error.sum(-1) + iou_loss - 0.5 * centre_logits.log_softmax(1))
        loss = (
            located.sum(1).mean()
            + 40 * binary_cross_entropy_with_logits(centre_logits, peak)
            + 10 * binary_cross_entropy_with_logits(mask_logits, episodes.mask.flatten(1))
        )
        return loss, (iou.gather(1, centre_logits.argmax(1, True)) * present).sum() / (present.sum() + 1e-6)


def _iou(boxes: Tensor, others: Tensor) -> Tensor:
    """Of boxes (..., 4), differentiably."""
    low = torch.maximum(boxes[..., :2] - boxes[..., 2:] / 2, others[..., :2] - others[..., 2:] / 2)
    high = torch.minimum(boxes[..., :2] + boxes[..., 2:] / 2, others[..., :2] + others[..., 2:] / 2)
    width, height = (high - low).clamp(min=0).unbind(-1)
    return width * height / (boxes[..., 2] * boxes[..., 3] + others[..., 2] * others[..., 3] - width * height)
