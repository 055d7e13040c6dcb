@tool
extends CompositorEffect
# Draws a world's splats in each viewport that shows it, after the opaque meshes and before the transparent ones.

const Passes := preload("passes.gd")

# A view holds on to what it last drew, so it goes after so many frames without it.
const IDLE_FRAMES := 120

var _scene := 0
var _time := 0.0
var _seconds := 0.0
var _budget := 0
var _passes := Passes.new()

# The views are by their viewport's buffers. Only the thread that renders changes them.
var _mutex := Mutex.new()
var _views := {}
var _frame := 0
var _has_refused := false


func _init(scene := 0) -> void:
	_scene = scene
	effect_callback_type = EFFECT_CALLBACK_TYPE_PRE_TRANSPARENT
	access_resolved_color = true
	access_resolved_depth = true


func step(time: float, seconds: float, budget: int) -> void:
	_time = time
	_seconds = seconds
	_budget = budget
	RenderingServer.call_on_render_thread(_release_views.bind(false))
	if not get_stats().settled:
		request_redraw()


# The editor draws only after something has changed on the server.
func request_redraw() -> void:
	RenderingServer.compositor_effect_set_enabled(get_rid(), true)


func get_stats() -> Dictionary:
	_mutex.lock()
	var sum := {drawn = 0, gpu_ms = 0.0, gpu_bytes = 0, settled = not _views.is_empty()}
	for view: Dictionary in _views.values():
		if view.frame >= _frame - 1:
			var stats: Dictionary = StippleNative.view_stats(view.handle)
			sum.drawn += stats.drawn
			sum.gpu_ms += stats.gpu_ms
			sum.gpu_bytes = maxi(sum.gpu_bytes, stats.gpu_bytes)
			sum.settled = sum.settled and stats.settled
	_mutex.unlock()
	return sum


func release() -> void:
	enabled = false
	RenderingServer.call_on_render_thread(_release_views.bind(true))
	RenderingServer.call_on_render_thread(_passes.release)
	RenderingServer.force_sync()


func _release_views(all: bool) -> void:
	_mutex.lock()
	# The editor draws only after a change, so there a frame counts only if some view draws it.
	if not Engine.is_editor_hint():
		_frame = Engine.get_process_frames()
	for id: int in _views.keys():
		var buffers := instance_from_id(id) as RenderSceneBuffersRD
		if all or not buffers or _views[id].frame < _frame - IDLE_FRAMES:
			StippleNative.release_view(_views[id].handle)
			_views.erase(id)
			if buffers:
				buffers.clear_context(Passes.CONTEXT)
	_mutex.unlock()


func _view_of(buffers: RenderSceneBuffersRD) -> int:
	_mutex.lock()
	if Engine.is_editor_hint():
		_frame = Engine.get_frames_drawn()
	var view: Dictionary = _views.get_or_add(buffers.get_instance_id(), {})
	if view.is_empty():
		view.handle = StippleNative.create_view(_scene, RenderingServer.get_rendering_device().get_frame_delay())
	view.frame = _frame
	_mutex.unlock()
	return view.handle


func _render_callback(_type: int, data: RenderData) -> void:
	var buffers := data.get_render_scene_buffers() as RenderSceneBuffersRD
	if not buffers:
		return
	if buffers.get_view_count() > 1:
		if not _has_refused:
			push_error("Stipple: splats are not drawn in an XR viewport")
		_has_refused = true
		return
	var camera := data.get_render_scene_data()
	var view := _view_of(buffers)
	var size := buffers.get_internal_size()
	var images := _passes.images_of(buffers)
	var magic: Variant = StippleNative.describe_frame(
		view,
		Projection(camera.get_cam_transform().affine_inverse()),
		camera.get_cam_projection(),
		size.x,
		size.y,
		_passes.vulkan_view_of(images[0]),
		_passes.vulkan_view_of(images[1]),
		_passes.vulkan_view_of(images[2]),
		_budget,
		_time,
		_seconds
	)
	if magic != null:
		_passes.mark(images, PackedInt64Array([magic, view]).to_byte_array())
		_passes.lay_over(buffers, images, camera.get_cam_projection())
