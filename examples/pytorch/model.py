"""A small image policy, shared by the trainer and the robot."""

import torch
from torch import nn

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
KEYPOINTS = 8


class Policy(nn.Module):  # type: ignore[misc, unused-ignore]
    """Convolutions find a few points in the image (a spatial softmax), and a perceptron acts on where they are."""

    def __init__(self, action_size: int) -> None:
        super().__init__()
        self.detector = nn.Sequential(nn.Conv2d(3, 16, 4, stride=2), nn.ReLU(), nn.Conv2d(16, KEYPOINTS, 1))
        self.head = nn.Sequential(
            nn.Linear(2 * KEYPOINTS, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, action_size)
        )

    def embed(self, images: torch.Tensor) -> torch.Tensor:
        """From uint8 [batch, 3, height, width] to the points' coordinates."""
        maps = self.detector(images.to(DEVICE) / 32)
        chances = maps.flatten(2).softmax(2).view_as(maps)
        rows, columns = (torch.linspace(-2, 2, size, device=DEVICE) for size in maps.shape[2:])
        return torch.cat([chances.sum(2) @ columns, chances.sum(3) @ rows], 1)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.head(self.embed(images))
