extends Node3D
# A ball circles a capture, and passes behind it. Drop another capture on the window to see that.


func _ready() -> void:
	get_window().files_dropped.connect(func(files: PackedStringArray) -> void: $Splats.source = files[0])


func _process(seconds: float) -> void:
	$Ball.position = $Ball.position.rotated(Vector3.UP, seconds)
