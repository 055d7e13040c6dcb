@tool
class_name StippleSplats3D
extends Node3D
## Draws a Gaussian-splat capture or clip of any size, among the scene's meshes.
##
## All such nodes of a world share one sort, one budget and one ceiling on memory. The project settings under
## [code]rendering/stipple[/code] set those two.

## The source has been opened. A streamed one goes on to sharpen.
signal loaded
## The source cannot be drawn. The message is in the log too.
signal load_failed(message: String)

const World := preload("world.gd")
const Source := preload("source.gd")

## A file, a folder or a URL, in any format that Stipple reads.
@export_file var source := "":
	set(value):
		source = value
		if _world:
			_open()

## Turns the capture so that its sky is up. Turn this off to place it in its own axes.
@export var upright := true:
	set(value):
		upright = value
		_place()

@export_range(0.0, 1.0) var opacity := 1.0:
	set(value):
		opacity = value
		_place()

@export_group("Clip")

## In the editor a clip stands still at [member time].
@export var playing := true:
	set(value):
		playing = value
		_restart_clock(time)

## A negative speed plays backwards.
@export var speed := 1.0:
	set(value):
		speed = value
		_restart_clock(time)

@export var loop := true:
	set(value):
		loop = value
		_place()

## The seconds that have been played. It runs on past the clip's end.
@export_range(0.0, 60.0, 0.001, "or_greater", "suffix:s") var time := 0.0:
	get:
		return _offset + _rate * (_world.time if _world else 0.0)
	set(value):
		_restart_clock(value)

var _world: World
var _source: Source
var _entity := 0

# The clip shows the moment _offset + _rate * _world.time.
var _offset := 0.0
var _rate := 0.0


func is_loaded() -> bool:
	return _entity != 0


## Returns the length of the clip in seconds, or 0 for a still.
func get_duration() -> float:
	return _source.duration if is_loaded() else 0.0


## Returns the box around the splats, in the node's frame.
func get_aabb() -> AABB:
	return _to_node() * _source.box if is_loaded() else AABB()


## Returns [code]drawn[/code], [code]gpu_ms[/code], [code]gpu_bytes[/code] and [code]settled[/code], for all
## splats of this world in all viewports.
func get_stats() -> Dictionary:
	return _world.effect.get_stats() if _world else {}


func _notification(what: int) -> void:
	match what:
		NOTIFICATION_ENTER_WORLD:
			set_notify_transform(true)
			_world = World.join(self)
			if _world:
				_open()
		NOTIFICATION_EXIT_WORLD:
			if _world:
				_close()
				_world.leave()
				_world = null
		NOTIFICATION_TRANSFORM_CHANGED, NOTIFICATION_VISIBILITY_CHANGED:
			_place()
		NOTIFICATION_PAUSED, NOTIFICATION_UNPAUSED:
			_restart_clock(time)


func _open() -> void:
	_close()
	if source.is_empty():
		return
	_source = _world.open(source)
	_source.ended.connect(_show)


func _close() -> void:
	if _entity:
		StippleNative.remove_entity(_world.scene, _entity)
		_world.effect.request_redraw()
		_entity = 0
		_restart_clock(time)
	if _source:
		if _source.ended.is_connected(_show):
			_source.ended.disconnect(_show)
		_world.close(_source)
		_source = null


func _show(ended: Source) -> void:
	# Another node's handler of the same signal may have changed this one's source.
	if ended != _source:
		return
	_source.ended.disconnect(_show)
	if not _source.asset:
		load_failed.emit(_source.error)
		return
	_entity = StippleNative.add_entity(_world.scene, _source.asset)
	_restart_clock(time)
	loaded.emit()


func _restart_clock(moment: float) -> void:
	var runs := playing and get_duration() > 0.0 and can_process() and not Engine.is_editor_hint()
	var rate := speed if runs else 0.0
	if _world:
		_world.playing_nodes += int(rate != 0.0) - int(_rate != 0.0)
	_rate = rate
	_offset = moment - _rate * (_world.time if _world else 0.0)
	_place()


func _to_node() -> Transform3D:
	if not upright:
		return Transform3D.IDENTITY
	# Most captures hang upside down, where the shortest turn would leave their heading to chance.
	var flip := Basis(Vector3.RIGHT, PI) if _source.up.y < 0.0 else Basis.IDENTITY
	return Transform3D(Basis(Quaternion(flip * _source.up, Vector3.UP)) * flip)


func _place() -> void:
	if not is_loaded():
		return
	var to_world := global_transform * _to_node()
	var shows := is_visible_in_tree() and to_world.basis.determinant() != 0.0
	StippleNative.place_entity(
		_world.scene,
		_entity,
		to_world if shows else Transform3D.IDENTITY,
		1.0 - clampf(opacity, 0.0, 1.0) if shows else 1.0,
		_offset,
		_rate,
		loop
	)
	_world.effect.request_redraw()
