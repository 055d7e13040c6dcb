extends SceneTree
# Acts out the function that the first argument names, for godot_test.py to judge what it saves and prints.

var arguments := OS.get_cmdline_user_args()


func _initialize() -> void:
	await process_frame
	RenderingServer.set_default_clear_color(Color.BLACK)
	await call(arguments[0])
	print("trial ended")
	quit()


func add_camera(parent: Node, position: Vector3) -> Camera3D:
	var camera := Camera3D.new()
	camera.fov = 40
	parent.add_child(camera)
	camera.look_at_from_position(position, Vector3.ZERO)
	return camera


func add_splats(source: String) -> StippleSplats3D:
	var splats := StippleSplats3D.new()
	splats.source = source
	root.add_child(splats)
	return splats


func add_box(position: Vector3, size: Vector3, color: Color) -> MeshInstance3D:
	var material := StandardMaterial3D.new()
	material.shading_mode = BaseMaterial3D.SHADING_MODE_UNSHADED
	material.albedo_color = color
	if color.a < 1:
		material.transparency = BaseMaterial3D.TRANSPARENCY_ALPHA
	var box := MeshInstance3D.new()
	box.mesh = BoxMesh.new()
	box.material_override = material
	box.position = position
	box.scale = size
	root.add_child(box)
	return box


func frames(count: int) -> void:
	for frame in count:
		await RenderingServer.frame_post_draw


func save(name: String, splats: StippleSplats3D, viewport: Viewport = root) -> void:
	await frames(4)
	while not splats.is_loaded() or not splats.get_stats().settled:
		await frames(1)
	viewport.get_texture().get_image().save_png("res://%s.png" % name)


func boxes() -> void:
	var splats := add_splats(arguments[1])
	splats.upright = false
	splats.basis = Basis(Vector3.RIGHT, PI)
	var camera := add_camera(root, Vector3(0, 1, 4))
	var before := add_box(Vector3(0.3, 0.4, 2), Vector3(0.2, 0.2, 0.2), Color.RED)
	var behind := add_box(Vector3(-0.5, 0, -2), Vector3(1.6, 1.6, 0.2), Color.BLUE)
	await save("both", splats)
	root.msaa_3d = Viewport.MSAA_4X
	await save("multisampled", splats)
	root.msaa_3d = Viewport.MSAA_DISABLED

	splats.hide()
	await save("boxes", splats)
	splats.show()
	before.free()
	behind.free()
	await save("splats", splats)
	var glass := add_box(Vector3(0, 0, -2), Vector3(9, 9, 0.2), Color(0, 1, 0, 0.9))
	await save("glass", splats)
	glass.free()

	# A compositor of the user's own takes the place of the add-on's, and must not hide the splats.
	var other := SubViewport.new()
	other.size = Vector2i(200, 300)
	other.render_target_update_mode = SubViewport.UPDATE_ALWAYS
	root.add_child(other)
	add_camera(other, Vector3(4, 1, 0)).compositor = Compositor.new()
	var environment := WorldEnvironment.new()
	environment.compositor = Compositor.new()
	root.add_child(environment)
	await save("other", splats, other)
	await save("first", splats)
	print("saved effects: ", environment.compositor.compositor_effects.size())
	other.free()

	camera.set_orthogonal(3, 0.1, 20)
	await save("orthographic", splats)


func two_nodes() -> void:
	add_camera(root, Vector3(0, 1, 4))
	var splats: StippleSplats3D
	for side: float in [-0.1, 0.1]:
		splats = add_splats(arguments[1])
		splats.upright = false
		splats.transform = Transform3D(Basis(Vector3.RIGHT, PI), Vector3(side, 0, 0))
	await save("two", splats)


func clip() -> void:
	add_camera(root, Vector3(0, 1, 4))
	var splats := add_splats(arguments[1])
	splats.upright = false
	splats.basis = Basis(Vector3.RIGHT, PI)
	splats.speed = 0.5
	await splats.loaded
	var start := splats.time
	await frames(12)
	print("played: %.3f of %.3f" % [splats.time - start, splats.get_duration()])
	paused = true
	await save("paused", splats)
	print("paused at: ", splats.time)
	splats.playing = false
	splats.time = 0.05 + splats.get_duration()
	await save("looped", splats)


func bad_sources() -> void:
	add_camera(root, Vector3(0, 1, 4))
	var splats := add_splats("")
	for source in arguments.slice(2):
		splats.source = source
		print("failed: ", await splats.load_failed)
	splats.source = arguments[1]
	await save("upright", splats)


func worlds() -> void:
	var shared := Compositor.new()
	var viewports: Array[SubViewport] = []
	var nodes: Array[StippleSplats3D] = []
	for index in 2:
		viewports.append(SubViewport.new())
		viewports[index].size = Vector2i(200, 300)
		viewports[index].own_world_3d = true
		viewports[index].render_target_update_mode = SubViewport.UPDATE_ALWAYS
		root.add_child(viewports[index])
		add_camera(viewports[index], Vector3(4, 1, 0)).compositor = shared
		nodes.append(StippleSplats3D.new())
		nodes[index].source = arguments[1]
		viewports[index].add_child(nodes[index])
	nodes[1].hide()
	await save("shown", nodes[0], viewports[0])
	await save("hidden", nodes[1], viewports[1])

	var handles: int = StippleNative.count_handles()
	for viewport in viewports:
		viewport.render_target_update_mode = SubViewport.UPDATE_DISABLED
	await frames(130)
	print("idle views released: ", handles - StippleNative.count_handles())


func replaced_in_handler() -> void:
	var first := add_splats("res://missing.ply")
	var second := add_splats("res://missing.ply")
	first.load_failed.connect(func(_message: String) -> void: second.source = arguments[1])
	second.load_failed.connect(func(_message: String) -> void: push_error("the second node failed"))
	await second.loaded


func held() -> Array:
	var device := RenderingServer.get_rendering_device()
	var objects := Performance.get_monitor(Performance.OBJECT_COUNT)
	return [objects, StippleNative.count_handles(), device.get_memory_usage(RenderingDevice.MEMORY_TEXTURES)]


func resident_bytes() -> int:
	var file := FileAccess.open("/proc/self/statm", FileAccess.READ)
	return 4096 * int(file.get_line().split(" ")[1])


func churn() -> void:
	root.size = Vector2i(160, 90)
	add_camera(root, Vector3(0, 1, 4))
	for turn in 110:
		var splats := add_splats(arguments[1])
		# Every third goes while it is still loading.
		if turn % 3 != 2:
			await splats.loaded
			await frames(3)
		splats.queue_free()
		await process_frame
		await frames(3)
		if turn in [9, 109]:
			print("held: ", held())
			print("resident: ", resident_bytes())
