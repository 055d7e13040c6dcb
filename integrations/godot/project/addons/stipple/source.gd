@tool
extends RefCounted
# One file or URL, which is loaded on a thread of its own and shared by the nodes that name it.

signal ended(source: RefCounted)

var path: String
var users := 0

# These are set when the load has ended.
var asset := 0
var error := ""
var duration := 0.0
var up := Vector3.UP
var box := AABB()

var _load := 0
var _thread := Thread.new()


func _init(scene: int, name: String, budget: int) -> void:
	path = name
	_load = StippleNative.begin_load()
	_thread.start(_read.bind(_load, scene, _outside_godot(name), budget))


# Tells those who wait, once the load has ended.
func poll() -> void:
	if _thread.is_alive():
		return
	if _thread.is_started():
		_take_result()
		if error:
			push_error("Stipple: " + error)
	ended.emit(self)


func release() -> void:
	if _thread.is_started():
		_take_result()
	if asset:
		StippleNative.release_asset(asset)
		asset = 0


static func _read(number: int, scene: int, name: String, budget: int) -> Dictionary:
	return StippleNative.load_asset(number, scene, name, budget)


# Stipple reads by ranges, and cannot see into a pack. An exported game keeps its captures beside its program.
static func _outside_godot(name: String) -> String:
	if name.begins_with("uid://"):
		name = ResourceUID.get_id_path(ResourceUID.text_to_id(name))
	if name.begins_with("res://") and OS.has_feature("template"):
		return OS.get_executable_path().get_base_dir().path_join(name.trim_prefix("res://"))
	return ProjectSettings.globalize_path(name)


# Cancels the load if it is still under way.
func _take_result() -> void:
	StippleNative.end_load(_load)
	var result: Dictionary = _thread.wait_to_finish()
	error = result.get("error", "")
	if error:
		return
	asset = result.asset
	duration = result.duration
	up = Vector3(result.up_x, result.up_y, result.up_z)
	box.position = Vector3(result.min_x, result.min_y, result.min_z)
	box.end = Vector3(result.max_x, result.max_y, result.max_z)
