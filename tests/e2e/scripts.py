"""Jobs that say what they were given, for any scheduler to run."""

from real_slurm import PAIR

TWO_NODES = f"""
name = "pair"
kill_grace = "1s"
{PAIR}
[[queues]]
name = "main"
max_time = "2d"
"""

PBS_GPU_JOB = """
    #!/bin/bash
    #PBS -N pair
    #PBS -l select=2:ncpus=4:ngpus=2:mpiprocs=2:mem=8gb
    #PBS -l walltime=420
    #PBS -j oe
    #PBS -o pair.log
    cd "$PBS_O_WORKDIR"
    echo "hosts" $(cat "$PBS_NODEFILE")
    echo "gpus $CUDA_VISIBLE_DEVICES threads $OMP_NUM_THREADS name $PBS_JOBNAME"
    pbsdsh -n 2 -- sh -c 'echo "there $CUDA_VISIBLE_DEVICES"'
    echo END
"""
PBS_GPU_OUTPUT = "hosts n1 n1 n2 n2\ngpus 0,1 threads 4 name pair\nthere 0,1\nEND\n"

LSF_ARRAY = """
    #!/bin/sh
    #BSUB -J "sweep[2-6:2]"
    #BSUB -n 2
    #BSUB -R "span[hosts=1] rusage[mem=1GB]"
    #BSUB -gpu "num=1"
    #BSUB -W 5
    #BSUB -oo task.%I.log
    echo "$LSB_JOBINDEX $LSB_JOBNAME $(wc -l <"$LSB_DJOB_HOSTFILE") ${#CUDA_VISIBLE_DEVICES}"
"""
LSF_OUTPUTS = {f"task.{index}.log": f"{index} sweep[{index}] 2 1\n" for index in (2, 4, 6)}

SLURM_RANKS = """
    #!/bin/bash
    #SBATCH -N 2 --ntasks-per-node=2 -c 2 --gres=gpu:1
    #SBATCH -o ranks.log
    echo "$SLURM_NTASKS $SLURM_CPUS_PER_TASK" $(scontrol show hostnames "$SLURM_JOB_NODELIST")
    srun -l sh -c 'echo "$SLURM_PROCID $SLURM_LOCALID $SLURM_NODEID" >rank.$SLURM_PROCID'
    cat rank.?
    echo END
"""
SLURM_RANKS_OUTPUT = "4 2 n1 n2\n0 0 0\n1 1 0\n2 0 1\n3 1 1\nEND\n"
