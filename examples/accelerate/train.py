"""Fits a line with Hugging Face's accelerate, on as many processes as it is launched with."""

import torch
from accelerate import Accelerator
from torch.utils.data import DataLoader, TensorDataset


def main() -> None:
    accelerator = Accelerator()
    torch.manual_seed(0)
    inputs = torch.randn(512, 1)
    batches = DataLoader(TensorDataset(inputs, 3 * inputs + 1), batch_size=16)
    model = torch.nn.Linear(1, 1)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    model, optimizer, batches = accelerator.prepare(model, optimizer, batches)

    for _ in range(5):
        for x, y in batches:
            optimizer.zero_grad()
            accelerator.backward(torch.nn.functional.mse_loss(model(x), y))
            optimizer.step()

    line = accelerator.unwrap_model(model)
    print(
        f"process {accelerator.process_index} of {accelerator.num_processes}: "
        f"y = {line.weight.item():.2f} x + {line.bias.item():.2f}"
    )
    accelerator.end_training()


if __name__ == "__main__":
    main()
