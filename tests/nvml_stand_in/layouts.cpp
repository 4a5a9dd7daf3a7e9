// Holds berth's own declarations of NVML to NVIDIA's header.
#include <nvml.h>

#include <cstddef>

#include "node/hardware/nvml.h"

namespace berth::node {

static_assert(sizeof(nvml::PciInfo) == sizeof(nvmlPciInfo_t));
static_assert(offsetof(nvml::PciInfo, domain) == offsetof(nvmlPciInfo_t, domain));
static_assert(offsetof(nvml::PciInfo, bus) == offsetof(nvmlPciInfo_t, bus));
static_assert(offsetof(nvml::PciInfo, device) == offsetof(nvmlPciInfo_t, device));

static_assert(sizeof(nvml::Memory) == sizeof(nvmlMemory_t));
static_assert(offsetof(nvml::Memory, total) == offsetof(nvmlMemory_t, total));
static_assert(offsetof(nvml::Memory, used) == offsetof(nvmlMemory_t, used));

static_assert(sizeof(nvml::MemoryV2) == sizeof(nvmlMemory_v2_t));
static_assert(offsetof(nvml::MemoryV2, total) == offsetof(nvmlMemory_v2_t, total));
static_assert(offsetof(nvml::MemoryV2, used) == offsetof(nvmlMemory_v2_t, used));

static_assert(sizeof(nvml::Utilization) == sizeof(nvmlUtilization_t));
static_assert(offsetof(nvml::Utilization, memory) == offsetof(nvmlUtilization_t, memory));

static_assert(sizeof(nvml::Process) == sizeof(nvmlProcessInfo_v2_t));
static_assert(offsetof(nvml::Process, memory) == offsetof(nvmlProcessInfo_v2_t, usedGpuMemory));

static_assert(sizeof(nvml::ProcessUtilization) == sizeof(nvmlProcessUtilizationSample_t));
static_assert(offsetof(nvml::ProcessUtilization, gpu) ==
              offsetof(nvmlProcessUtilizationSample_t, smUtil));
static_assert(offsetof(nvml::ProcessUtilization, memory) ==
              offsetof(nvmlProcessUtilizationSample_t, memUtil));

static_assert(sizeof(nvml::FieldValue) == sizeof(nvmlFieldValue_t));
static_assert(offsetof(nvml::FieldValue, status) == offsetof(nvmlFieldValue_t, nvmlReturn));
static_assert(offsetof(nvml::FieldValue, value) == offsetof(nvmlFieldValue_t, value));

static_assert(sizeof(nvml::Event) == sizeof(nvmlEventData_t));
static_assert(offsetof(nvml::Event, type) == offsetof(nvmlEventData_t, eventType));
static_assert(offsetof(nvml::Event, xid) == offsetof(nvmlEventData_t, eventData));

static_assert(sizeof(nvml::Fabric) == sizeof(nvmlGpuFabricInfo_t));
static_assert(offsetof(nvml::Fabric, status) == offsetof(nvmlGpuFabricInfo_t, status));
static_assert(offsetof(nvml::Fabric, state) == offsetof(nvmlGpuFabricInfo_t, state));

static_assert(sizeof(nvml::FabricV2) == sizeof(nvmlGpuFabricInfo_v2_t));
static_assert(offsetof(nvml::FabricV2, status) == offsetof(nvmlGpuFabricInfo_v2_t, status));
static_assert(offsetof(nvml::FabricV2, state) == offsetof(nvmlGpuFabricInfo_v2_t, state));

static_assert(sizeof(nvml::SliceAttributes) == sizeof(nvmlDeviceAttributes_t));
static_assert(offsetof(nvml::SliceAttributes, gpu_instance_units) ==
              offsetof(nvmlDeviceAttributes_t, gpuInstanceSliceCount));
static_assert(offsetof(nvml::SliceAttributes, compute_instance_units) ==
              offsetof(nvmlDeviceAttributes_t, computeInstanceSliceCount));
static_assert(offsetof(nvml::SliceAttributes, memory_mib) ==
              offsetof(nvmlDeviceAttributes_t, memorySizeMB));

static_assert(nvml::kSuccess == NVML_SUCCESS);
static_assert(nvml::kNotFound == NVML_ERROR_NOT_FOUND);
static_assert(nvml::kInsufficientSize == NVML_ERROR_INSUFFICIENT_SIZE);
static_assert(nvml::kTimeout == NVML_ERROR_TIMEOUT);
static_assert(nvml::kInterruptIssue == NVML_ERROR_IRQ_ISSUE);
static_assert(nvml::kUnknownError == NVML_ERROR_UNKNOWN);
static_assert(nvml::kFunctionNotFound == NVML_ERROR_FUNCTION_NOT_FOUND);
static_assert(nvml::kGpuIsLost == NVML_ERROR_GPU_IS_LOST);
static_assert(nvml::kResetRequired == NVML_ERROR_RESET_REQUIRED);
static_assert(nvml::kXidEvent == nvmlEventTypeXidCriticalError);
static_assert(nvml::kRecoveryActionField == NVML_FI_DEV_GET_GPU_RECOVERY_ACTION);
static_assert(nvml::kMigEnabled == NVML_DEVICE_MIG_ENABLE);
static_assert(nvml::kNvlinkCapability == NVML_P2P_CAPS_INDEX_NVLINK);
static_assert(nvml::kPathAcrossTheSystem == NVML_TOPOLOGY_SYSTEM);
static_assert(nvml::kNoRecovery == NVML_GPU_RECOVERY_ACTION_NONE);
static_assert(nvml::kRecoverByReset == NVML_GPU_RECOVERY_ACTION_GPU_RESET);
static_assert(nvml::kRecoverByReboot == NVML_GPU_RECOVERY_ACTION_NODE_REBOOT);
static_assert(nvml::kRecoverByDrainingPeers == NVML_GPU_RECOVERY_ACTION_DRAIN_P2P);
static_assert(nvml::kRecoverByDrainAndReset == NVML_GPU_RECOVERY_ACTION_DRAIN_AND_RESET);
static_assert(nvml::kFabricNotStarted == NVML_GPU_FABRIC_STATE_NOT_STARTED);
static_assert(nvml::kFabricInProgress == NVML_GPU_FABRIC_STATE_IN_PROGRESS);
static_assert(nvml::kFabricCompleted == NVML_GPU_FABRIC_STATE_COMPLETED);
static_assert(nvml::version_of<nvml::MemoryV2>(2) == nvmlMemory_v2);
static_assert(nvml::version_of<nvml::FabricV2>(2) == nvmlGpuFabricInfo_v2);
static_assert(sizeof(nvml::Text) == NVML_DEVICE_NAME_V2_BUFFER_SIZE);

}  // namespace berth::node
