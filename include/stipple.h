/* Stipple's C API, for engines and for other languages. docs/c-api.md walks through it.
 *
 * Errors   A call returns STIPPLE_OK or why it failed, and stipple_last_error() then has the message.
 * Handles  They are never reused. One that is null, released or of another kind is an error, and no crash.
 *          They may be released in any order: each keeps alive what it was made from.
 * Structs  Each begins with its own size. Set that, and zero the rest: 0 is the default of every member.
 *          A null pointer to options stands for the defaults. Later releases only add members at the end.
 * Threads  Any thread may make any call at any time. Calls on one view take turns. A callback may come on
 *          any thread, and must not call Stipple.
 * Text     It is UTF-8. Stipple copies what it keeps.
 *
 * Include Vulkan's header before this one to get the calls that draw into your own frames. */

#ifndef STIPPLE_H
#define STIPPLE_H

#include <stddef.h>
#include <stdint.h>

#if !defined(_WIN32)
#define STIPPLE_API __attribute__((visibility("default")))
#elif defined(STIPPLE_EXPORTS)
#define STIPPLE_API __declspec(dllexport)
#else
#define STIPPLE_API __declspec(dllimport)
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Later releases may add values to each of the enumerations. */
typedef int32_t StippleResult;
enum {
    STIPPLE_OK = 0,
    STIPPLE_INVALID_ARGUMENT = 1,
    STIPPLE_IO_ERROR = 2,
    STIPPLE_CORRUPT = 3,     /* The data breaks its format's rules, or is cut short. */
    STIPPLE_UNSUPPORTED = 4, /* The data, or a struct, is of a kind or version that this release lacks. */
    STIPPLE_LIMIT = 5,       /* A documented limit or the memory available was exceeded. */
    STIPPLE_DEVICE_ERROR = 6,
    STIPPLE_CANCELLED = 7,
    STIPPLE_LOSS = 8,        /* The result would be visibly wrong, which `allows_loss` accepts. */
    STIPPLE_DEVICE_LOST = 9, /* Release all that was made from the device. A new one may work. */
    STIPPLE_PENDING = 10,    /* The answer comes with a later frame. */
    STIPPLE_INTERNAL_ERROR = 11
};

enum { STIPPLE_QUALITY_HIGH, STIPPLE_QUALITY_MEDIUM, STIPPLE_QUALITY_LOW, STIPPLE_QUALITY_FULL };

typedef struct StippleDeviceHandle* StippleDevice;
typedef struct StippleSceneHandle* StippleScene;
typedef struct StippleAssetHandle* StippleAsset;
typedef struct StippleViewHandle* StippleView;

/* An entity names a place in its scene, and is never 0. */
typedef uint64_t StippleEntity;

/* Returns the release, such as "0.1.0". */
STIPPLE_API const char* stipple_version(void);

/* Returns the message of this thread's last failed call. It lasts until the thread's next one. */
STIPPLE_API const char* stipple_last_error(void);

/* A job lets the caller watch and steer a long call. */
typedef struct StippleJob {
    uint32_t size;
    int32_t threads; /* By default there is one for each core. */
    void* user;
    void (*on_progress)(void* user, double fraction);
    void (*on_warning)(void* user, const char* message);
    int32_t (*is_cancelled)(void* user);
} StippleJob;

/* A camera has the axes that trainers use: x right, y down, z forward. */
typedef struct StippleCamera {
    uint32_t size;
    int32_t width, height;
    uint32_t is_orthographic;
    double fx, fy;           /* These are in pixels, or in pixels for each unit if it is orthographic. */
    double shift_x, shift_y; /* The principal point lies so many pixels from the middle. */
    double position[3];
    double rotation[9]; /* The matrix is row-major. Its columns are right, down and forward. */
    double near_plane;  /* By default it is 0.01. */

    /* These two describe a depth buffer. By default it is endless, and holds 1 at the near plane. */
    double far_plane;
    uint64_t is_near_zero;
} StippleCamera;

/* ---- Devices and scenes ---- */

/* `name` is part of a GPU's name, or null for the best. */
STIPPLE_API StippleResult stipple_device_open(const char* name, StippleDevice* device);
STIPPLE_API StippleResult stipple_device_release(StippleDevice device);

typedef struct StippleSceneOptions {
    uint32_t size;
    uint32_t is_mobile;   /* This takes the smaller default budget and limits. */
    uint64_t memory;      /* The ceiling in bytes. By default it is nine tenths of what the GPU has free. */
    uint64_t host_memory; /* This limits the host memory for data that is being loaded. */

    /* `on_error` is told of what goes wrong outside any call, such as a part of a stream that cannot be read,
     * until the scene and all that was made from it have been released. */
    void* user;
    void (*on_error)(void* user, StippleResult result, const char* message);
} StippleSceneOptions;

STIPPLE_API StippleResult stipple_scene_create(StippleDevice device, const StippleSceneOptions* options,
                                               StippleScene* scene);
STIPPLE_API StippleResult stipple_scene_release(StippleScene scene);

/* Chooses an upright camera that shows the scene well. It may have to read a sample of the splats. */
STIPPLE_API StippleResult stipple_scene_first_camera(StippleScene scene, int32_t width, int32_t height,
                                                     const StippleJob* job, StippleCamera* camera);

/* ---- Assets and entities ---- */

typedef struct StippleLoadOptions {
    uint32_t size;
    uint32_t leaves_out_environment;

    /* A source without levels of detail that has more splats gets them built, in the cache folder, so that a
     * budget can cut it. By default none does. */
    uint64_t build_levels_above;

    const char* cache_folder; /* Downloads are kept here between runs. */
    const char* http_header;  /* Only the source's own server gets it. */
} StippleLoadOptions;

typedef struct StippleAssetInfo {
    uint32_t size;
    uint32_t is_streamed;
    uint64_t splats;
    uint64_t gpu_bytes;
    double min[3], max[3];
    double duration; /* In seconds. A still has 0. */
} StippleAssetInfo;

/* Reads a file or a URL into GPU memory, or only its index if it is streamed. Nothing that is drawn changes,
 * so another thread can draw meanwhile. */
STIPPLE_API StippleResult stipple_asset_load(StippleScene scene, const char* source,
                                             const StippleLoadOptions* options, const StippleJob* job,
                                             StippleAsset* asset);

/* Releases the handle. The asset's memory is freed once no entity shows it either. */
STIPPLE_API StippleResult stipple_asset_release(StippleAsset asset);

STIPPLE_API StippleResult stipple_asset_get_info(StippleAsset asset, StippleAssetInfo* info);

/* Gives the direction of the sky in the asset's own frame. It may have to read a sample of the splats. */
STIPPLE_API StippleResult stipple_asset_find_up(StippleAsset asset, const StippleJob* job, double up[3]);

typedef struct StippleEntityOptions {
    uint32_t size;
    float transparency; /* At 1 the entity is hidden, and costs no time. */

    /* The transform maps the asset's frame to the world, as three rows of four. All zeros are the
     * identity. */
    double transform[12];

    /* A clip shows the moment `time_offset + rate * time`, where `time` is the view's. */
    double time_offset;
    double rate;        /* By default it is 1. */
    uint32_t is_paused; /* This makes the rate 0. */
    uint32_t loops;
} StippleEntityOptions;

/* Entities of one asset share its memory. All of a scene's are drawn in one sort. */
STIPPLE_API StippleResult stipple_entity_add(StippleScene scene, StippleAsset asset,
                                             const StippleEntityOptions* options, StippleEntity* entity);

/* Replaces all of the entity's options. */
STIPPLE_API StippleResult stipple_entity_set_options(StippleScene scene, StippleEntity entity,
                                                     const StippleEntityOptions* options);
STIPPLE_API StippleResult stipple_entity_remove(StippleScene scene, StippleEntity entity);

/* ---- Views ---- */

typedef struct StippleViewOptions {
    uint32_t size;
    uint32_t quality;

    /* The budget is the most splats in a frame. By default it follows the quality. It binds neither
     * STIPPLE_QUALITY_FULL nor a source without levels of detail. */
    uint64_t budget;

    double time;          /* The view draws this moment, in seconds. */
    float frame_seconds;  /* Fades move on by so much in each frame. By default it is 1/60. */
    float edge_falloff;   /* A headset leaves out this many octaves of detail at 45 degrees. */
    float background[3];  /* Display-encoded red, green and blue, from 0 to 1. */
    float transparency;   /* The background is this transparent. */
    uint32_t keeps_depth; /* Reading or writing depth needs this. */
    uint32_t allows_loss; /* A still that lacks splats is then a warning, and no error. */
} StippleViewOptions;

typedef struct StippleStats {
    uint32_t size;
    uint32_t is_settled; /* The same camera will give the same picture again. */
    uint64_t drawn;
    uint64_t overflow; /* So many splats were left out for lack of memory. */
    uint64_t budget;
    uint64_t gpu_bytes; /* The count covers the scene and all its views. */
    uint64_t pending_bytes;
    double cpu_ms, gpu_ms;
} StippleStats;

typedef struct StipplePick {
    uint32_t size;
    uint32_t is_hit;
    StippleEntity entity;
    double position[3];
    double depth; /* Depth is measured along the camera's axis. */
} StipplePick;

/* Makes a view that draws into pictures of its own. */
STIPPLE_API StippleResult stipple_view_create(StippleScene scene, const StippleViewOptions* options,
                                              StippleView* view);
STIPPLE_API StippleResult stipple_view_release(StippleView view);

/* This is cheap enough to call in every frame. */
STIPPLE_API StippleResult stipple_view_set_options(StippleView view, const StippleViewOptions* options);

/* Says that the next frame does not follow from the last, so that nothing is faded. */
STIPPLE_API StippleResult stipple_view_cut(StippleView view);

/* Draws the next frame with what has been loaded, and asks for what it lacks. `right` is null, or makes a
 * stereo pair that is culled and budgeted once. */
STIPPLE_API StippleResult stipple_view_draw(StippleView view, const StippleCamera* camera,
                                            const StippleCamera* right);

/* Draws a still, and waits for the data that it needs. */
STIPPLE_API StippleResult stipple_view_settle(StippleView view, const StippleCamera* camera,
                                              const StippleCamera* right, const StippleJob* job);

/* These copy the last frame, top row first, into room for `count` values. `eye` is 1 for the right picture.
 * A pixel is four bytes of display-encoded colour and straight alpha, or one depth, which is 0 if empty. */
STIPPLE_API StippleResult stipple_view_read_image(StippleView view, int32_t eye, uint8_t* rgba, size_t count);
STIPPLE_API StippleResult stipple_view_read_depth(StippleView view, int32_t eye, float* depths, size_t count);

/* Writes the PNG, JPEG, WebP or TIFF that the path names. It replaces no capture. */
STIPPLE_API StippleResult stipple_view_save_image(StippleView view, int32_t eye, const char* path);

/* Tells what lies under a pixel. An embedded view returns STIPPLE_PENDING until a frame has answered: ask
 * about the same pixel after each frame, since the next one drops the answer. Each frame answers one pixel.
 */
STIPPLE_API StippleResult stipple_view_pick(StippleView view, int32_t eye, int32_t x, int32_t y,
                                            StipplePick* pick);

/* Gives the statistics of the newest frame that is known to have ended. All are 0 before the first. */
STIPPLE_API StippleResult stipple_view_get_stats(StippleView view, StippleStats* stats);

/* ---- Converting ---- */

typedef struct StippleConvertOptions {
    uint32_t size;
    uint32_t overwrites; /* This replaces even a capture or a write-protected file. */
    uint32_t cleans;
    uint32_t stands_upright;
    uint32_t allows_loss;
    float min_opacity;
    uint64_t max_splats;  /* More are merged down to this many. */
    uint64_t memory;      /* Work beyond so many bytes spills to the output's disk. */
    double transform[12]; /* It is laid out as an entity's transform, and baked into the splats. */
} StippleConvertOptions;

/* Merges the sources into the format that `output` names, which is replaced whole or not at all. */
STIPPLE_API StippleResult stipple_convert(const char* const* sources, size_t count, const char* output,
                                          const StippleConvertOptions* options, const StippleJob* job);

/* ---- Your own Vulkan renderer ---- */

enum { STIPPLE_FLIPS_VIEWPORT = 1, STIPPLE_LEFT_HANDED = 2 };

/* Makes a camera of the matrices that you draw with, column after column. The projection maps to Vulkan's
 * clip space. `flags` says what they do not: that the viewport's height is negative, or that an orthographic
 * view looks along +z. */
STIPPLE_API StippleResult stipple_camera_from_matrices(const float view[16], const float projection[16],
                                                       int32_t width, int32_t height, uint32_t flags,
                                                       StippleCamera* camera);

#ifdef VK_VERSION_1_2

/* Calls `create` with all of `info`, and with the features and extensions that Stipple needs. `version` is
 * the lower of the instance's and the physical device's. It uses no other function of Vulkan, so it serves
 * within an engine's hook or a layer. It writes to structures in the chain, and restores them before it
 * returns. */
STIPPLE_API VkResult stipple_vulkan_create_device(PFN_vkCreateDevice create, uint32_t version,
                                                  VkPhysicalDevice physical, const VkDeviceCreateInfo* info,
                                                  const VkAllocationCallbacks* allocator, VkDevice* device);

/* The application's Vulkan objects must outlive whatever is made from the device that adopts them. */
typedef struct StippleVulkanDevice {
    uint32_t size;
    uint32_t version; /* See stipple_vulkan_create_device(). By default it is 1.3. */
    VkInstance instance;
    VkPhysicalDevice physical_device;
    VkDevice device;

    /* You submit the frames that hold splats to this queue. Stipple's threads submit uploads between
     * `lock_queue` and `unlock_queue`. Hold the same lock whenever you use the queue, and never while you
     * call Stipple. */
    VkQueue queue;
    uint64_t queue_family;
    void* user;
    void (*lock_queue)(void* user);
    void (*unlock_queue)(void* user);
} StippleVulkanDevice;

enum { STIPPLE_SPACE_OF_FORMAT, STIPPLE_SPACE_DISPLAY, STIPPLE_SPACE_LINEAR };

/* The image must have one sample per pixel. Stipple never changes its layout. */
typedef struct StippleVulkanImage {
    uint32_t size;
    VkFormat format;
    VkImageView view;
    VkImageLayout layout; /* By default it is the optimal one for the use. */
    uint32_t space; /* By default a UNORM format gets display-encoded colour, and others linear light. */
    int32_t x, y;   /* The camera's picture starts here. */
} StippleVulkanImage;

STIPPLE_API StippleResult stipple_device_adopt(const StippleVulkanDevice* host, StippleDevice* device);

/* Makes a view that records into your command buffers and never waits for them. When you record a frame, the
 * one of `frames` calls ago must have ended, and all of them when you release the view. A view that stops
 * recording keeps all memory that is freed later from being used, so release one that is idle. */
STIPPLE_API StippleResult stipple_view_create_embedded(StippleScene scene, int32_t frames,
                                                       const StippleViewOptions* options, StippleView* view);

typedef struct StippleVulkanEye {
    uint32_t size;
    uint32_t reserved; /* It must be 0. */
    const StippleCamera* camera;
    const StippleVulkanImage* depth; /* This depth buffer hides splats. It is sampled, and may be null. */
} StippleVulkanEye;

/* Starts a frame, which you must then submit, even after any error but STIPPLE_INVALID_ARGUMENT and
 * STIPPLE_UNSUPPORTED. `right` may be null. This and the next two need the command
 * buffer to be outside a render pass, and leave other pipelines, descriptors and dynamic state bound. */
STIPPLE_API StippleResult stipple_view_record(StippleView view, VkCommandBuffer commands,
                                              const StippleVulkanEye* eye, const StippleVulkanEye* right);

/* Blends that frame's splats over a colour attachment. */
STIPPLE_API StippleResult stipple_view_composite(StippleView view, VkCommandBuffer commands, int32_t eye,
                                                 const StippleVulkanImage* target);

/* Writes the splats' depth to a depth attachment, where they cover half or more. A colour attachment of
 * floats gets the depth along the camera's axis in its red, and the coverage in its green. */
STIPPLE_API StippleResult stipple_view_write_depth(StippleView view, VkCommandBuffer commands, int32_t eye,
                                                   const StippleVulkanImage* target);

#endif

#ifdef __cplusplus
}
#endif

#endif
