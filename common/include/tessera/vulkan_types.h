// The few Vulkan types that Tessera's headers name, for C and C++. They are Vulkan's own where its
// headers are installed, unless TESSERA_NO_VULKAN_HEADERS is defined. Those may still be included
// later: the declarations below agree with theirs.
#ifndef TESSERA_VULKAN_TYPES_H_
#define TESSERA_VULKAN_TYPES_H_

#if !defined(TESSERA_NO_VULKAN_HEADERS) && __has_include(<vulkan/vulkan_core.h>)
#include <vulkan/vulkan_core.h>
#elif !defined(VULKAN_CORE_H_)
#include <stdint.h>

// NOLINTBEGIN(readability-identifier-naming,modernize-use-using): these are Vulkan's names.
typedef struct VkInstance_T* VkInstance;
typedef struct VkPhysicalDevice_T* VkPhysicalDevice;
typedef struct VkDevice_T* VkDevice;
typedef struct VkCommandBuffer_T* VkCommandBuffer;
typedef struct VkSemaphore_T* VkSemaphore;
typedef struct VkDeviceMemory_T* VkDeviceMemory;
typedef struct VkBuffer_T* VkBuffer;
typedef struct VkImage_T* VkImage;
typedef struct VkImageView_T* VkImageView;
typedef struct VkDescriptorSet_T* VkDescriptorSet;
typedef struct VkDescriptorSetLayout_T* VkDescriptorSetLayout;
typedef struct VkMemoryRequirements VkMemoryRequirements;
typedef struct VkPhysicalDeviceFeatures VkPhysicalDeviceFeatures;
typedef struct VkPhysicalDeviceVulkan12Features VkPhysicalDeviceVulkan12Features;
typedef uint64_t VkDeviceSize;
typedef uint32_t VkMemoryPropertyFlags;
typedef void (*PFN_vkVoidFunction)(void);
typedef PFN_vkVoidFunction (*PFN_vkGetInstanceProcAddr)(VkInstance instance, const char* name);
// NOLINTEND(readability-identifier-naming,modernize-use-using)
#endif

#endif  // TESSERA_VULKAN_TYPES_H_
