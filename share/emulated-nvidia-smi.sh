#!/bin/sh
# nvidia-smi on an emulated node. It shows the job's own GPUs, idle and with their names marked as
# emulated. BERTH_NODE_GPUS has "INDEX|UUID|MODEL|MIB|CAPABILITY;" for each.
view=table fields='' format='' ids='' pause=''
while [ $# -gt 0 ]; do
  case $1 in
  -L | --list-gpus) view=list ;;
  -q | --query) view=details ;;
  --version) view=version ;;
  --query-gpu=*) view=query fields=${1#*=} ;;
  --query-gpu) view=query fields=${2-} && shift ;;
  --query-compute-apps=*) view=processes fields=${1#*=} ;;
  --format=*) format=${1#*=} ;;
  --format) format=${2-} && shift ;;
  --id=*) ids=${1#*=} ;;
  -i | --id) ids=${2-} && shift ;;
  --loop=*) pause=${1#*=} ;;
  -l | --loop) case ${2-} in [0-9]*) pause=$2 && shift ;; *) pause=5 ;; esac ;;
  -d | --display) shift ;;
  topo) view=topology ;;
  -m | --matrix) ;;
  *)
    echo "nvidia-smi (emulated): '$1' needs a real GPU; this answers -L, -q, --query-gpu and topo -m" >&2
    exit 2
    ;;
  esac
  [ $# -eq 0 ] || shift
done

show() {
  printf %s "${BERTH_NODE_GPUS-}" | tr ';' '\n' |
    awk -F '|' -v view="$view" -v fields="$fields" -v format="$format" -v ids="$ids" -v now="$(date '+%Y/%m/%d %T')" '
    function unit(field) {
      if (field ~ /^memory[.]/) return "MiB"
      return field ~ /^utilization[.]/ ? "%" : ""
    }
    function value(field, gpu) {
      sub(/^gpu_/, "", field)
      if (field == "index") return number[gpu]
      if (field == "uuid") return uuid[gpu]
      if (field == "name") return name[gpu]
      if (field == "count") return count
      if (field == "compute_cap") return capability[gpu]
      if (field == "driver_version") return "emulated"
      if (field == "timestamp") return now ".000"
      if (field == "memory.total" || field == "memory.free") return memory[gpu]
      return unit(field) == "" ? "[N/A]" : 0
    }
    function csv(gpu,    i, text, line) {
      for (i = 1; i <= columns; i++) {
        text = gpu ? value(column[i], gpu) : column[i]
        if (unit(column[i]) != "" && !gpu) text = text " [" unit(column[i]) "]"
        if (unit(column[i]) != "" && gpu && format !~ /nounits/) text = text " " unit(column[i])
        line = line (i > 1 ? ", " : "") text
      }
      print line
    }
    ids == "" || index("," ids ",", "," $1 ",") || index("," ids ",", "," $2 ",") {
      number[++count] = $1; uuid[count] = $2; name[count] = $3 " (emulated)"; memory[count] = $4; capability[count] = $5
    }
    END {
      columns = split(fields, column, / *, */)
      if (view == "version") { print "NVIDIA-SMI version : emulated"; exit }
      if (!count) { print "No devices were found (emulated: the job has no such GPU on this node)"; exit 6 }
      if (fields != "" && format !~ /noheader/) csv(0)
      if (view == "table") printf "NVIDIA-SMI (emulated by berth: there is no real GPU)\n%3s  %-32s %22s  %s\n", "GPU", "Name", "Memory-Usage", "GPU-Util"
      if (view == "topology") print "(emulated: the links between the GPUs are not known)"
      for (gpu = 1; gpu <= count; gpu++) {
        if (view == "query") csv(gpu)
        if (view == "list") printf "GPU %s: %s (UUID: %s)\n", number[gpu], name[gpu], uuid[gpu]
        if (view == "table") printf "%3s  %-32s %22s  %8s\n", number[gpu], name[gpu], "0MiB / " memory[gpu] "MiB", "0%"
        if (view == "topology") printf "GPU%s\t%s\n", number[gpu], name[gpu]
        if (view == "details") printf "GPU %s\n    Product Name : %s\n    GPU UUID     : %s\n    Total Memory : %s MiB\n", number[gpu], name[gpu], uuid[gpu], memory[gpu]
      }
    }'
}

show || exit
while [ -n "$pause" ] && sleep "$pause"; do show; done
