rate: 0.1
steps: 20

hydra:
  job:
    chdir: true # so each run writes into a folder of its own
