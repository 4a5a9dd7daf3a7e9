"""Records what tqdm and rich write to a file. Run it in this folder, with both installed."""

import io
from pathlib import Path

from rich.console import Console
from rich.progress import Progress
from rich.table import Table
from tqdm import tqdm


def nested_tqdm(out):
    options = {"file": out, "mininterval": 0, "ncols": 80}
    print("loading the data", file=out)
    for epoch in tqdm(range(3), desc="epochs", **options):
        for _ in tqdm(range(2), desc="shards", leave=False, colour="green", **options):
            for _ in tqdm(range(4), desc="训练", leave=False, **options):
                pass
        tqdm.write(f"epoch {epoch}: loss 0.{9 - epoch}", file=out)
    print("saved", file=out)


def rich_progress(out):
    console = Console(file=out, force_terminal=True, color_system="truecolor", width=80)
    console.print("[bold]training[/] from [link=https://example.org/run]this run[/link] :rocket:")
    with Progress(console=console, auto_refresh=False) as progress:
        tasks = [progress.add_task(name, total=6) for name in ("[red]train", "[green]validate")]
        for step in range(6):
            progress.update(tasks[0], advance=1)
            progress.update(tasks[1], advance=0.5, refresh=True)
            if step % 2:
                console.print(f"step {step}: [dim]loss[/] {1 / step:.3f} [white on red] slow [/]")
    table = Table("metric", "value")
    table.add_row("accuracy", "[#ff8800]0.93")
    console.print(table)


for program in (nested_tqdm, rich_progress):
    output = io.TextIOWrapper(io.BytesIO(), "utf-8", newline="", write_through=True)
    program(output)
    Path(f"{program.__name__}.txt").write_bytes(output.buffer.getvalue())
