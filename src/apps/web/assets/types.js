// The shapes of the API's answers, as far as the page reads them. openapi.json has them in full.
// Only the type checker loads this file.

/**
 * @typedef {object} Me
 * @property {string} user
 * @property {string} site
 * @property {boolean} operator
 * @property {boolean} may_operate
 */

/**
 * @typedef {object} Finding
 * @property {string} rule
 * @property {string} severity
 * @property {?number} line
 * @property {string} message
 * @property {?string} fix
 */

/** @typedef {{memory_mib: ?number, fraction: ?number, is_limit: boolean}} GpuShare */

/**
 * @typedef {object} NodeAllocation
 * @property {string} node
 * @property {number} cpus
 * @property {number} memory_mib
 * @property {number[]} gpus
 * @property {?GpuShare} gpu_share
 */

/**
 * @typedef {object} Run
 * @property {string} state
 * @property {string} started
 * @property {?string} ended
 * @property {number} elapsed_s
 * @property {?number} exit_code
 * @property {?string} end_reason
 * @property {NodeAllocation[]} allocation
 */

/** @typedef {{state: string, count: number}} TaskCount */

/**
 * @typedef {object} Job
 * @property {number} id
 * @property {?string} array_tasks
 * @property {?TaskCount[]} [task_counts]
 * @property {string} name
 * @property {string} user
 * @property {string} queue
 * @property {?string} account
 * @property {string} state
 * @property {?string} reason
 * @property {string} status
 * @property {boolean} suspended
 * @property {boolean} launch_failed
 * @property {number} gpus
 * @property {?string} gpu_model
 * @property {?GpuShare} gpu_share
 * @property {number} cpus
 * @property {?number} nodes
 * @property {?number} memory_per_node_mib
 * @property {?number} memory_per_cpu_mib
 * @property {?number} memory_per_gpu_mib
 * @property {?number} walltime_s
 * @property {number} elapsed_s
 * @property {string} submitted
 * @property {?string} started
 * @property {?string} ended
 * @property {?string} estimated_start
 * @property {?string} likely_start
 * @property {?number} place
 * @property {?string} idle
 * @property {?string} hung_since
 * @property {?number} gpu_busy_percent
 * @property {?number} cpu_time_ms
 * @property {?number} peak_memory_mib
 * @property {?string} used
 * @property {?string} would_fit
 * @property {?string} command
 * @property {?string} folder
 * @property {?string} stdout
 * @property {?string} stderr
 * @property {NodeAllocation[]} allocation
 * @property {Finding[]} findings
 * @property {Run[]} runs
 * @property {number} run
 */

/**
 * @typedef {object} GpuHolder
 * @property {string} job
 * @property {string} user
 * @property {?number} share_mib
 * @property {?number} busy_percent
 * @property {?number} memory_used_mib
 * @property {boolean} idle
 */

/**
 * @typedef {object} Gpu
 * @property {number} index
 * @property {string} uuid
 * @property {string} model
 * @property {string} state
 * @property {boolean} free
 * @property {GpuHolder[]} holders
 * @property {?number} busy_percent
 * @property {number} memory_mib
 * @property {?number} memory_used_mib
 * @property {number} memory_shared_mib
 * @property {?{card: string, fraction: number}} slice
 * @property {boolean} idle
 * @property {boolean} hung
 * @property {?string} fault
 */

/**
 * @typedef {object} ReservationTerms
 * @property {string} name
 * @property {boolean} maintenance
 * @property {string[]} users
 * @property {string[]} accounts
 * @property {?string} reason
 */

/** @typedef {ReservationTerms & {nodes: string[], start: string, end: string}} Reservation */

/**
 * @typedef {object} Site
 * @property {?string} notice
 * @property {Reservation[]} reservations
 * @property {Record<string, {total: number, used: number}>} licenses
 * @property {string[]} sized_resources
 */

/**
 * @typedef {object} ClusterNode
 * @property {string} name
 * @property {string} state
 * @property {string} role
 * @property {?string} drain_reason
 * @property {?string} drained_by
 * @property {?string} drained_since
 * @property {?string} lost_since
 * @property {?string} reboot
 * @property {?string} problem
 * @property {?string} gpu_problem
 * @property {?string} confinement_gap
 * @property {?(ReservationTerms & {until: string})} reservation
 * @property {string} architecture
 * @property {?string} os
 * @property {string[]} queues
 * @property {string[]} features
 * @property {string[]} owners
 * @property {number} cpus
 * @property {number} cpus_used
 * @property {number} cpus_fenced
 * @property {number} memory_mib
 * @property {number} memory_used_mib
 * @property {Record<string, {total: number, used: number}>} resources
 * @property {Gpu[]} gpus
 * @property {{card: string, time: string, fault: string}[]} gpu_failures
 */

/**
 * @typedef {object} Booking
 * @property {string} job
 * @property {string} name
 * @property {string} user
 * @property {boolean} planned
 * @property {string} start
 * @property {?string} end
 * @property {number} fraction
 */

/** @typedef {{node: string, gpu: number, model: string, available: boolean, jobs: Booking[]}} Lane */

/**
 * @typedef {object} ClusterEvent
 * @property {number} serial
 * @property {string} time
 * @property {string} kind
 * @property {?number} job
 * @property {?string} array_tasks
 * @property {string[]} nodes
 * @property {?number} gpu
 * @property {?string} by
 * @property {?string} text
 */

export {};
