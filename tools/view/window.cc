#include "tools/view/window.h"

#define GLFW_INCLUDE_NONE
#include <GLFW/glfw3.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"

namespace tessera::view {
namespace {

Status GlfwError(const char* what) {
  const char* cause = nullptr;
  glfwGetError(&cause);
  return UnavailableError(absl::StrCat(what, " (", cause != nullptr ? cause : "no cause given",
                                       "); --headless needs no window"));
}

Window::Input& InputOf(GLFWwindow* window) {
  return *static_cast<Window::Input*>(glfwGetWindowUserPointer(window));
}

void OnKey(GLFWwindow* window, int key, int /*scancode*/, int action, int /*modifiers*/) {
  if (action != GLFW_PRESS) return;
  Window::Input& input = InputOf(window);
  if (key == GLFW_KEY_ESCAPE) input.close = true;
  if (key == GLFW_KEY_SPACE) input.toggle_path = true;
  if (key >= GLFW_KEY_1 && key <= GLFW_KEY_4) input.debug = key - GLFW_KEY_1;
}

void OnScroll(GLFWwindow* window, double /*across*/, double up) {
  InputOf(window).steering.zoom += static_cast<float>(up);
}

Result<VkSurfaceFormatKHR> ChooseFormat(VkPhysicalDevice physical, VkSurfaceKHR surface) {
  uint32_t count = 0;
  vkGetPhysicalDeviceSurfaceFormatsKHR(physical, surface, &count, nullptr);
  std::vector<VkSurfaceFormatKHR> formats(count);
  vkGetPhysicalDeviceSurfaceFormatsKHR(physical, surface, &count, formats.data());
  for (const VkSurfaceFormatKHR& offer : formats) {
    if (offer.format == VK_FORMAT_B8G8R8A8_SRGB || offer.format == VK_FORMAT_R8G8B8A8_SRGB)
      return offer;
  }
  return FailedPreconditionError("the display takes no 8-bit sRGB picture; use --headless");
}

VkOffset3D FarCorner(VkExtent2D size) {
  return {static_cast<int32_t>(size.width), static_cast<int32_t>(size.height), 1};
}

}  // namespace

Result<std::unique_ptr<Window>> Window::Open(const std::string& title, VkExtent2D size,
                                             const DaemonAddress& daemon,
                                             Device::Options device_options) {
  if (glfwInit() == GLFW_FALSE) return GlfwError("cannot reach a display");
  std::unique_ptr<Window> self(new Window);
  uint32_t count = 0;
  const char** extensions = glfwGetRequiredInstanceExtensions(&count);
  if (extensions == nullptr) return GlfwError("Vulkan cannot draw to this display");
  device_options.extensions.push_back(VK_KHR_SWAPCHAIN_EXTENSION_NAME);
  ASSIGN_OR_RETURN(self->gpu_, GpuContext::Create(daemon, {extensions, extensions + count},
                                                  std::move(device_options)));
  glfwWindowHint(GLFW_CLIENT_API, GLFW_NO_API);
  self->window_ = glfwCreateWindow(size.width, size.height, title.c_str(), nullptr, nullptr);
  if (self->window_ == nullptr ||
      glfwCreateWindowSurface(self->gpu_->instance().get(), self->window_, nullptr,
                              &self->surface_) != VK_SUCCESS)
    return GlfwError("cannot open a window");
  glfwSetWindowUserPointer(self->window_, &self->input_);
  glfwSetKeyCallback(self->window_, OnKey);
  glfwSetScrollCallback(self->window_, OnScroll);

  const Device& device = self->gpu_->device();
  VkBool32 presents = VK_FALSE;
  vkGetPhysicalDeviceSurfaceSupportKHR(device.physical().handle, device.queue_family(),
                                       self->surface_, &presents);
  if (presents == VK_FALSE) {
    return FailedPreconditionError(device.physical().name() +
                                   " cannot draw to this display; use --headless");
  }
  ASSIGN_OR_RETURN(
      self->acquired_,
      device.api().Make(vkCreateFence, vkDestroyFence,
                        VkFenceCreateInfo{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO}, "a fence"));
  return self;
}

Window::~Window() {
  if (surface_ != VK_NULL_HANDLE) {
    vkDeviceWaitIdle(gpu_->device().get());
    swapchain_ = {};
    drawn_.clear();
    acquired_ = {};
    vkDestroySurfaceKHR(gpu_->instance().get(), surface_, nullptr);
  }
  glfwTerminate();
}

VkExtent2D Window::size() const {
  int width = 0;
  int height = 0;
  glfwGetFramebufferSize(window_, &width, &height);
  return {static_cast<uint32_t>(std::max(width, 1)), static_cast<uint32_t>(std::max(height, 1))};
}

Window::Input Window::Poll() {
  glfwPollEvents();
  while (glfwGetWindowAttrib(window_, GLFW_ICONIFIED) != 0 && glfwWindowShouldClose(window_) == 0)
    glfwWaitEvents();
  Input input = std::exchange(input_, {});
  input.close = input.close || glfwWindowShouldClose(window_) != 0;
  const double now = glfwGetTime();
  input.seconds = static_cast<float>(std::min(now - std::exchange(polled_at_, now), 0.25));

  const glm::dvec2 before = cursor_;
  glfwGetCursorPos(window_, &cursor_.x, &cursor_.y);
  if (glfwGetMouseButton(window_, GLFW_MOUSE_BUTTON_LEFT) == GLFW_PRESS)
    input.steering.drag = (cursor_ - before) / glm::dvec2(size().width, size().height);
  const auto held = [this](int key, int other) {
    return glfwGetKey(window_, key) == GLFW_PRESS || glfwGetKey(window_, other) == GLFW_PRESS ? 1
                                                                                              : 0;
  };
  input.steering.walk =
      input.seconds * glm::vec2(held(GLFW_KEY_D, GLFW_KEY_RIGHT) - held(GLFW_KEY_A, GLFW_KEY_LEFT),
                                held(GLFW_KEY_W, GLFW_KEY_UP) - held(GLFW_KEY_S, GLFW_KEY_DOWN));
  input.steering.zoom +=
      8 * input.seconds *
      (held(GLFW_KEY_E, GLFW_KEY_PAGE_UP) - held(GLFW_KEY_Q, GLFW_KEY_PAGE_DOWN));
  return input;
}

Status Window::CreateSwapchain() {
  const DeviceApi& api = gpu_->api();
  vkDeviceWaitIdle(api.device);
  VkSurfaceCapabilitiesKHR can;
  RETURN_IF_ERROR(
      VulkanStatus(vkGetPhysicalDeviceSurfaceCapabilitiesKHR(api.physical, surface_, &can),
                   "cannot reach the window"));
  ASSIGN_OR_RETURN(const VkSurfaceFormatKHR format, ChooseFormat(api.physical, surface_));
  extent_ = can.currentExtent.width == UINT32_MAX ? size() : can.currentExtent;
  const VkSwapchainCreateInfoKHR info{
      .sType = VK_STRUCTURE_TYPE_SWAPCHAIN_CREATE_INFO_KHR,
      .surface = surface_,
      .minImageCount = can.minImageCount + (can.minImageCount == can.maxImageCount ? 0 : 1),
      .imageFormat = format.format,
      .imageColorSpace = format.colorSpace,
      .imageExtent = extent_,
      .imageArrayLayers = 1,
      .imageUsage = VK_IMAGE_USAGE_TRANSFER_DST_BIT,
      .preTransform = can.currentTransform,
      .compositeAlpha = VK_COMPOSITE_ALPHA_OPAQUE_BIT_KHR,
      .presentMode = VK_PRESENT_MODE_FIFO_KHR,
      .clipped = VK_TRUE,
      .oldSwapchain = swapchain_.get()};
  ASSIGN_OR_RETURN(swapchain_,
                   api.Make(vkCreateSwapchainKHR, vkDestroySwapchainKHR, info, "a swapchain"));
  uint32_t count = 0;
  vkGetSwapchainImagesKHR(api.device, swapchain_.get(), &count, nullptr);
  images_.resize(count);
  vkGetSwapchainImagesKHR(api.device, swapchain_.get(), &count, images_.data());
  drawn_.resize(count);
  for (Owned<VkSemaphore>& semaphore : drawn_) {
    ASSIGN_OR_RETURN(
        semaphore,
        api.Make(vkCreateSemaphore, vkDestroySemaphore,
                 VkSemaphoreCreateInfo{VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO}, "a semaphore"));
  }
  stale_ = false;
  return OkStatus();
}

// Nothing if the window has changed under the swapchain.
Result<std::optional<uint32_t>> Window::Acquire() {
  if (stale_ || extent_.width != size().width || extent_.height != size().height)
    RETURN_IF_ERROR(CreateSwapchain());
  VkDevice device = gpu_->device().get();
  uint32_t index = 0;
  const VkResult result = vkAcquireNextImageKHR(device, swapchain_.get(), UINT64_MAX,
                                                VK_NULL_HANDLE, acquired_.get(), &index);
  stale_ = result != VK_SUCCESS;
  if (result == VK_ERROR_OUT_OF_DATE_KHR) return std::nullopt;
  if (result != VK_SUBOPTIMAL_KHR)
    RETURN_IF_ERROR(VulkanStatus(result, "cannot draw to the window"));
  vkWaitForFences(device, 1, &acquired_.get(), VK_TRUE, UINT64_MAX);
  vkResetFences(device, 1, &acquired_.get());
  return index;
}

Result<uint64_t> Window::SubmitAndShow(VkCommandBuffer commands, const Canvas& canvas) {
  ASSIGN_OR_RETURN(const std::optional<uint32_t> index, Acquire());
  if (!index) return gpu_->commands().Submit();
  constexpr VkImageSubresourceLayers kColor = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1};
  constexpr VkImageLayout kWritable = VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL;
  const VkImageBlit whole{kColor, {{}, FarCorner(canvas.size())}, kColor, {{}, FarCorner(extent_)}};
  ChangeLayout(commands, images_[*index], VK_IMAGE_LAYOUT_UNDEFINED, kWritable);
  vkCmdBlitImage(commands, canvas.image(0), VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL, images_[*index],
                 kWritable, 1, &whole, VK_FILTER_NEAREST);
  ChangeLayout(commands, images_[*index], kWritable, VK_IMAGE_LAYOUT_PRESENT_SRC_KHR);
  ASSIGN_OR_RETURN(const uint64_t done_at,
                   gpu_->commands().Submit(VK_NULL_HANDLE, drawn_[*index].get()));
  const VkPresentInfoKHR info{.sType = VK_STRUCTURE_TYPE_PRESENT_INFO_KHR,
                              .waitSemaphoreCount = 1,
                              .pWaitSemaphores = &drawn_[*index].get(),
                              .swapchainCount = 1,
                              .pSwapchains = &swapchain_.get(),
                              .pImageIndices = &*index};
  const VkResult result = vkQueuePresentKHR(gpu_->device().queue(), &info);
  if (result == VK_SUBOPTIMAL_KHR || result == VK_ERROR_OUT_OF_DATE_KHR) {
    stale_ = true;
  } else {
    RETURN_IF_ERROR(VulkanStatus(result, "cannot show a frame"));
  }
  return done_at;
}

}  // namespace tessera::view
