"""An ordinary Lightning script. Nothing in it knows of berth.

In a Slurm job, Lightning saves a checkpoint when it gets SIGUSR1, and resumes from it next time.
"""

import sys
import time

import lightning
import torch
from torch.utils.data import DataLoader, TensorDataset


class Line(lightning.LightningModule):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.layer = torch.nn.Linear(1, 1, bias=False)

    def on_train_start(self) -> None:
        print(f"training from step {self.global_step}", flush=True)

    def training_step(self, batch: list[torch.Tensor]) -> torch.Tensor:
        time.sleep(0.1)  # in place of a model that is worth a cluster
        x, y = batch
        return torch.nn.functional.mse_loss(self.layer(x), y)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.SGD(self.parameters(), lr=0.1)


def main() -> None:
    x = torch.linspace(-1, 1, 100).unsqueeze(1)
    model = Line()
    trainer = lightning.Trainer(
        max_steps=int(sys.argv[1]),
        default_root_dir="checkpoints",
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
    )
    trainer.fit(model, DataLoader(TensorDataset(x, 3 * x), batch_size=10, shuffle=True))
    print(f"done at step {trainer.global_step}: slope {model.layer.weight.item():.2f}")


if __name__ == "__main__":
    main()
