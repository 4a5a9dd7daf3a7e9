"""A Hydra application, which minimises (x - 3)² by gradient descent."""

from pathlib import Path

import hydra
from omegaconf import DictConfig


@hydra.main(version_base=None, config_path=".", config_name="config")  # type: ignore[misc]
def main(config: DictConfig) -> None:
    x = 0.0
    for _ in range(config.steps):
        x -= config.rate * 2 * (x - 3)

    loss = (x - 3) ** 2
    if loss > 9:
        raise ValueError(f"the loss has grown to {loss:.0f}")
    Path("loss.txt").write_text(f"{loss}\n")


if __name__ == "__main__":
    main()
