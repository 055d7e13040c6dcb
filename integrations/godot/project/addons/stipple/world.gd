@tool
extends RefCounted
# The Stipple scene of one World3D. It lasts while that has a StippleSplats3D.

const Effect := preload("effect.gd")
const Source := preload("source.gd")

const BUDGET := "rendering/stipple/budget"
const MEMORY := "rendering/stipple/memory_mib"
const DEFAULTS := {BUDGET: 0, MEMORY: 1024}

static var _worlds := {}

var scene := 0
var effect: Effect

# The time passes only while a clip plays, or no picture would ever settle.
var time := 0.0
var playing_nodes := 0

var _tree: SceneTree
var _scenario: RID
var _nodes := 0
var _sources := {}
var _cameras: Array[Node] = []

# These hold the effect beside those of the world's compositor, and of each camera's by the camera's ID.
var _stand_in := Compositor.new()
var _stand_ins_of_cameras := {}


static func _static_init() -> void:
	for name: String in DEFAULTS:
		if not ProjectSettings.has_setting(name):
			ProjectSettings.set_setting(name, DEFAULTS[name])
		ProjectSettings.set_initial_value(name, DEFAULTS[name])
		ProjectSettings.set_as_basic(name, true)


# Returns null, with the reason in the log, if splats cannot be drawn.
static func join(node: Node3D) -> RefCounted:
	var scenario := node.get_world_3d().scenario
	if not _worlds.has(scenario):
		var made: Variant = _create_scene()
		if made == null:
			return null
		_worlds[scenario] = new(made, node.get_tree(), scenario)
	_worlds[scenario]._nodes += 1
	return _worlds[scenario]


static func _create_scene() -> Variant:
	if DisplayServer.get_name() == "headless":
		return null
	if (
		RenderingServer.get_current_rendering_driver_name() != "vulkan"
		or RenderingServer.get_current_rendering_method() != "forward_plus"
	):
		push_error("Stipple: splats need the Forward+ renderer, with the Vulkan driver")
		return null
	var handles := []
	var ask := func() -> void:
		for resource: int in [
			RenderingDevice.DRIVER_RESOURCE_TOPMOST_OBJECT,
			RenderingDevice.DRIVER_RESOURCE_PHYSICAL_DEVICE,
			RenderingDevice.DRIVER_RESOURCE_LOGICAL_DEVICE,
			RenderingDevice.DRIVER_RESOURCE_COMMAND_QUEUE,
			RenderingDevice.DRIVER_RESOURCE_QUEUE_FAMILY
		]:
			handles.append(RenderingServer.get_rendering_device().get_driver_resource(resource, RID(), 0))
	RenderingServer.call_on_render_thread(ask)
	RenderingServer.force_sync()
	var memory := int(ProjectSettings.get_setting_with_override(MEMORY)) * (1 << 20)
	return StippleNative.create_scene(handles[0], handles[1], handles[2], handles[3], handles[4], memory)


func _init(made: int, tree: SceneTree, scenario: RID) -> void:
	scene = made
	effect = Effect.new(scene)
	_tree = tree
	_scenario = scenario
	_cameras = tree.root.find_children("*", "Camera3D", true, false)
	tree.node_added.connect(_note_camera)
	tree.process_frame.connect(_step)
	RenderingServer.frame_pre_draw.connect(_attach)


func leave() -> void:
	_nodes -= 1
	if _nodes > 0:
		return
	_worlds.erase(_scenario)
	_tree.node_added.disconnect(_note_camera)
	_tree.process_frame.disconnect(_step)
	RenderingServer.frame_pre_draw.disconnect(_attach)
	RenderingServer.scenario_set_compositor(_scenario, _rid_of(_compositor_of_world()))
	_restore_cameras(_stand_ins_of_cameras.keys())
	effect.release()
	StippleNative.release_scene(scene)


func open(path: String) -> Source:
	# One that has failed is tried again.
	if not _sources.has(path) or _sources[path].error:
		_sources[path] = Source.new(scene, path, _budget())
	_sources[path].users += 1
	return _sources[path]


func close(source: Source) -> void:
	source.users -= 1
	if source.users > 0:
		return
	if _sources.get(source.path) == source:
		_sources.erase(source.path)
	source.release()


func _budget() -> int:
	return int(ProjectSettings.get_setting_with_override(BUDGET))


func _note_camera(node: Node) -> void:
	if node is Camera3D and node not in _cameras:
		_cameras.append(node)


func _step() -> void:
	var seconds := _tree.root.get_process_delta_time()
	if playing_nodes > 0:
		time += seconds
	effect.step(time, seconds, _budget())
	for source: Source in _sources.values():
		source.poll()


# A viewport uses its camera's compositor, or else its world's. Stand-ins take their places on the server alone,
# so that the effect is never saved with a scene, nor drawn by another world that shares a compositor. That is
# done for each frame, since any change to them drops it.
func _attach() -> void:
	RenderingServer.scenario_set_compositor(_scenario, _filled(_stand_in, _compositor_of_world()))
	for index in range(_cameras.size() - 1, -1, -1):
		if not is_instance_valid(_cameras[index]) or not _cameras[index].is_inside_tree():
			_cameras.remove_at(index)
	var earlier := _stand_ins_of_cameras
	_stand_ins_of_cameras = {}
	for camera: Camera3D in _cameras:
		if camera.compositor and camera.get_world_3d().scenario == _scenario:
			var id := camera.get_instance_id()
			_stand_ins_of_cameras[id] = earlier[id] if earlier.has(id) else Compositor.new()
			earlier.erase(id)
			RenderingServer.camera_set_compositor(
				camera.get_camera_rid(), _filled(_stand_ins_of_cameras[id], camera.compositor)
			)
	_restore_cameras(earlier.keys())


func _restore_cameras(ids: Array) -> void:
	for id: int in ids:
		var camera := instance_from_id(id) as Camera3D
		if camera:
			RenderingServer.camera_set_compositor(camera.get_camera_rid(), _rid_of(camera.compositor))


# Returns null if the world has none.
func _compositor_of_world() -> Compositor:
	var environment := _tree.get_first_node_in_group("_world_compositor_%d" % _scenario.get_id())
	return environment.compositor if environment else null


func _filled(stand_in: Compositor, original: Compositor) -> RID:
	var effects: Array[RID] = [effect.get_rid()]
	for other: CompositorEffect in original.compositor_effects if original else []:
		if other:
			effects.append(other.get_rid())
	RenderingServer.compositor_set_compositor_effects(stand_in.get_rid(), effects)
	return stand_in.get_rid()


static func _rid_of(compositor: Compositor) -> RID:
	return compositor.get_rid() if compositor else RID()
