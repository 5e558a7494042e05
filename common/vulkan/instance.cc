#include "common/vulkan/instance.h"

#include <atomic>
#include <bit>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"

namespace tessera {
namespace {

std::atomic<int> validation_findings = 0;

VkBool32 OnFinding(VkDebugUtilsMessageSeverityFlagBitsEXT /*severity*/,
                   VkDebugUtilsMessageTypeFlagsEXT /*type*/,
                   const VkDebugUtilsMessengerCallbackDataEXT* data, void* /*user*/) {
  ++validation_findings;
  std::fprintf(stderr, "Vulkan validation: %s\n", data->pMessage);
  return VK_FALSE;
}

Result<uint32_t> ChooseQueueFamily(VkPhysicalDevice physical, Device::QueueKind kind) {
  uint32_t count = 0;
  vkGetPhysicalDeviceQueueFamilyProperties(physical, &count, nullptr);
  std::vector<VkQueueFamilyProperties> families(count);
  vkGetPhysicalDeviceQueueFamilyProperties(physical, &count, families.data());
  constexpr VkQueueFlags kShaders = VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT;
  const auto talents = [&](uint32_t family) {
    return std::popcount(families[family].queueFlags & ~VK_QUEUE_SPARSE_BINDING_BIT);
  };
  std::optional<uint32_t> best;
  for (uint32_t family = 0; family < count; ++family) {
    const VkQueueFlags flags = families[family].queueFlags;
    if (kind == Device::QueueKind::kGraphics && (flags & kShaders) == kShaders) return family;
    const bool copies_slots = (flags & (kShaders | VK_QUEUE_TRANSFER_BIT)) != 0 &&
                              families[family].minImageTransferGranularity.width == 1 &&
                              families[family].minImageTransferGranularity.height == 1;
    if (kind == Device::QueueKind::kTransfer && copies_slots &&
        (!best || talents(family) < talents(*best)))
      best = family;
  }
  if (best) return *best;
  return FailedPreconditionError("the device has no suitable queue");
}

}  // namespace

Result<std::unique_ptr<Instance>> Instance::Create(std::vector<const char*> extensions) {
  const char* setting = std::getenv("TESSERA_VALIDATE");
  const bool validate = setting != nullptr && std::strcmp(setting, "1") == 0;
  const char* layer = "VK_LAYER_KHRONOS_validation";
  const VkValidationFeatureEnableEXT synchronization =
      VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
  const VkValidationFeaturesEXT features{.sType = VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT,
                                         .enabledValidationFeatureCount = 1,
                                         .pEnabledValidationFeatures = &synchronization};
  if (validate)
    extensions.insert(extensions.end(), {VK_EXT_DEBUG_UTILS_EXTENSION_NAME,
                                         VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME});
  const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      .pEngineName = "Tessera",
                                      .apiVersion = VK_API_VERSION_1_2};
  const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                  .pNext = validate ? &features : nullptr,
                                  .pApplicationInfo = &application,
                                  .enabledLayerCount = validate ? 1U : 0U,
                                  .ppEnabledLayerNames = &layer,
                                  .enabledExtensionCount = static_cast<uint32_t>(extensions.size()),
                                  .ppEnabledExtensionNames = extensions.data()};
  std::unique_ptr<Instance> instance(new Instance);
  const VkResult created = vkCreateInstance(&info, nullptr, &instance->api_.instance);
  RETURN_IF_ERROR(VulkanStatus(created, created == VK_ERROR_LAYER_NOT_PRESENT
                                            ? "cannot start Vulkan with its validation layer"
                                            : "cannot start Vulkan; is a driver installed?"));
  ASSIGN_OR_RETURN(instance->api_, InstanceApi::Load(vkGetInstanceProcAddr, instance->get()));
  if (validate) {
    const VkDebugUtilsMessengerCreateInfoEXT messenger{
        .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
        .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                           VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
        .pfnUserCallback = OnFinding};
    const auto create = reinterpret_cast<PFN_vkCreateDebugUtilsMessengerEXT>(
        vkGetInstanceProcAddr(instance->get(), "vkCreateDebugUtilsMessengerEXT"));
    RETURN_IF_ERROR(
        VulkanStatus(create(instance->get(), &messenger, nullptr, &instance->messenger_),
                     "cannot listen to the validation layer"));
  }
  return instance;
}

Instance::~Instance() {
  if (messenger_ != VK_NULL_HANDLE) {
    reinterpret_cast<PFN_vkDestroyDebugUtilsMessengerEXT>(vkGetInstanceProcAddr(
        get(), "vkDestroyDebugUtilsMessengerEXT"))(get(), messenger_, nullptr);
  }
  vkDestroyInstance(get(), nullptr);
}

Status Instance::ValidationStatus() {
  if (validation_findings == 0) return OkStatus();
  return InternalError(
      absl::StrCat("the Vulkan validation layer had ", validation_findings.load(), " findings"));
}

Result<std::unique_ptr<Device>> Device::Create(const Instance& instance,
                                               const PhysicalDevice& physical, Options options) {
  std::unique_ptr<Device> device(new Device);
  device->physical_ = physical;
  ASSIGN_OR_RETURN(device->queue_family_, ChooseQueueFamily(physical.handle, options.queue));
  options.features12.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES;
  EnableNeededFeatures(options.features, options.features12);
  options.extensions.insert(options.extensions.end(), NeededExtensions().begin(),
                            NeededExtensions().end());
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = device->queue_family_,
                                      .queueCount = 1,
                                      .pQueuePriorities = &priority};
  const VkDeviceCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
      .pNext = &options.features12,
      .queueCreateInfoCount = 1,
      .pQueueCreateInfos = &queue,
      .enabledExtensionCount = static_cast<uint32_t>(options.extensions.size()),
      .ppEnabledExtensionNames = options.extensions.data(),
      .pEnabledFeatures = &options.features};
  RETURN_IF_ERROR(
      VulkanStatus(vkCreateDevice(physical.handle, &info, nullptr, &device->api_.device),
                   ("cannot open " + physical.name()).c_str()));
  ASSIGN_OR_RETURN(device->api_, DeviceApi::Load(instance.api(), physical.handle, device->get()));
  vkGetDeviceQueue(device->get(), device->queue_family_, 0, &device->queue_);
  return device;
}

Device::~Device() { vkDestroyDevice(get(), nullptr); }

}  // namespace tessera
