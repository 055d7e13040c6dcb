@tool
extends RefCounted
# Godot's own part of a frame of splats. Only the thread that renders may use this.

const CONTEXT := &"stipple"

# Godot takes this for a pass that reads the scene's depth and writes two images, and so puts it in its place
# and gives the images their layouts. The native library then records the splats in its stead.
const MARK := """#version 450
layout(local_size_x = 1) in;
layout(binding = 0) uniform sampler2D opaque;
layout(binding = 1, rgba16f) uniform image2D color;
layout(binding = 2, rg32f) uniform image2D depth;
layout(push_constant) uniform Mark { uvec4 mark; };
void main() {
	if (mark.x == 0) {
		imageStore(color, ivec2(0), texelFetch(opaque, ivec2(0), 0));
		imageStore(depth, ivec2(0), vec4(0));
	}
}"""

# Splats are trained to be blended as display-encoded colours, and Godot blends light. This changes their
# colour to the light that gives the same result over what is behind them, or soft edges would glow.
const TO_LIGHT := """#version 450
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) uniform sampler2D scene;
layout(binding = 1, rgba16f) uniform image2D color;
vec3 encode(vec3 light) {
	return mix(1.055 * pow(light, vec3(1 / 2.4)) - 0.055, 12.92 * light, lessThan(light, vec3(0.0031308)));
}
vec3 decode(vec3 code) {
	return mix(pow((code + 0.055) / 1.055, vec3(2.4)), code / 12.92, lessThan(code, vec3(0.04045)));
}
void main() {
	ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
	if (any(greaterThanEqual(pixel, imageSize(color))))
		return;
	vec4 splats = imageLoad(color, pixel);
	if (splats.a == 0)
		return;
	// Light beyond white has no code, and only fades.
	vec3 behind = clamp(texelFetch(scene, pixel, 0).rgb, 0, 1);
	vec3 both = decode(max(splats.rgb + (1 - splats.a) * encode(behind), 0));
	imageStore(color, pixel, vec4(both - (1 - splats.a) * behind, splats.a));
}"""

const WHOLE_SCREEN := """#version 450
void main() {
	gl_Position = vec4(4 * vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) - 1, 0, 1);
}"""

const COLOR := """#version 450
layout(binding = 0) uniform sampler2D color;
layout(location = 0) out vec4 result;
void main() {
	result = texelFetch(color, ivec2(gl_FragCoord.xy), 0);
}"""

# With this, solid splats hide the transparent meshes behind them, and depth of field sees them.
const DEPTH := """#version 450
layout(binding = 0) uniform sampler2D depth;
layout(push_constant) uniform Projection { vec4 z_and_w; };
void main() {
	vec2 depth_and_coverage = texelFetch(depth, ivec2(gl_FragCoord.xy), 0).xy;
	if (depth_and_coverage.y < 0.5)
		discard;
	vec2 clip = z_and_w.zw - z_and_w.xy * depth_and_coverage.x;
	gl_FragDepth = clamp(clip.x / clip.y, 0, 1);
}"""

var _device := RenderingServer.get_rendering_device()
var _sampler: RID
var _shaders := {}
var _pipelines := {}


# Returns the depth of the opaque meshes, and the images for the splats' colour and for their depth.
func images_of(buffers: RenderSceneBuffersRD) -> Array[RID]:
	var images: Array[RID] = [buffers.get_depth_layer(0)]
	var usage := (
		RenderingDevice.TEXTURE_USAGE_SAMPLING_BIT
		| RenderingDevice.TEXTURE_USAGE_STORAGE_BIT
		| RenderingDevice.TEXTURE_USAGE_COLOR_ATTACHMENT_BIT
		| RenderingDevice.TEXTURE_USAGE_CAN_COPY_TO_BIT
	)
	var formats := {
		&"color": RenderingDevice.DATA_FORMAT_R16G16B16A16_SFLOAT,
		&"depth": RenderingDevice.DATA_FORMAT_R32G32_SFLOAT
	}
	var size := buffers.get_internal_size()
	for name: StringName in formats:
		var one := RenderingDevice.TEXTURE_SAMPLES_1
		images.append(buffers.create_texture(CONTEXT, name, formats[name], usage, one, size, 1, 1, true, false))
	return images


func vulkan_view_of(image: RID) -> int:
	return _device.get_driver_resource(RenderingDevice.DRIVER_RESOURCE_TEXTURE_VIEW, image, 0)


func mark(images: Array[RID], constants: PackedByteArray) -> void:
	for image: RID in images.slice(1):
		_device.texture_clear(image, Color(0, 0, 0, 0), 0, 1, 0, 1)
	_dispatch(MARK, images, constants, Vector2i.ONE)


func lay_over(buffers: RenderSceneBuffersRD, images: Array[RID], projection: Projection) -> void:
	_dispatch(TO_LIGHT, [buffers.get_color_layer(0), images[1]], [], buffers.get_internal_size() / 8 + Vector2i.ONE)
	var samples := buffers.get_texture_samples()
	var is_multisampled := samples != RenderingDevice.TEXTURE_SAMPLES_1
	_cover(buffers.get_color_layer(0, is_multisampled), samples, COLOR, images[1], [])
	var z_and_w := [projection.z.z, projection.z.w, projection.w.z, projection.w.w]
	_cover(buffers.get_depth_layer(0, is_multisampled), samples, DEPTH, images[2], z_and_w)


func release() -> void:
	# The pipelines go with their shaders.
	for shader: RID in _shaders.values():
		_device.free_rid(shader)
	if _sampler:
		_device.free_rid(_sampler)


# The first image is sampled, and the others are written.
func _dispatch(source: String, images: Array[RID], constants: PackedByteArray, groups: Vector2i) -> void:
	var shader := _shader_of(source)
	if not _pipelines.has(source):
		_pipelines[source] = _device.compute_pipeline_create(shader)
	var uniforms: Array[RDUniform] = [_sampled(images[0])]
	for binding in range(1, images.size()):
		var uniform := RDUniform.new()
		uniform.uniform_type = RenderingDevice.UNIFORM_TYPE_IMAGE
		uniform.binding = binding
		uniform.add_id(images[binding])
		uniforms.append(uniform)
	var list := _device.compute_list_begin()
	_device.compute_list_bind_compute_pipeline(list, _pipelines[source])
	_device.compute_list_bind_uniform_set(list, UniformSetCacheRD.get_cache(shader, 0, uniforms), 0)
	if constants:
		_device.compute_list_set_push_constant(list, constants, constants.size())
	_device.compute_list_dispatch(list, groups.x, groups.y, 1)
	_device.compute_list_end()


func _cover(target: RID, samples: int, source: String, image: RID, constants: PackedFloat32Array) -> void:
	var framebuffer := FramebufferCacheRD.get_cache_multipass([target], [], 1)
	var key := [source, _device.framebuffer_get_format(framebuffer)]
	if not _pipelines.has(key):
		_pipelines[key] = _create_pipeline(source, key[1], samples)
	var list := _device.draw_list_begin(framebuffer)
	_device.draw_list_bind_render_pipeline(list, _pipelines[key])
	_device.draw_list_bind_uniform_set(list, UniformSetCacheRD.get_cache(_shader_of(source), 0, [_sampled(image)]), 0)
	if constants:
		_device.draw_list_set_push_constant(list, constants.to_byte_array(), 4 * constants.size())
	_device.draw_list_draw(list, false, 1, 3)
	_device.draw_list_end()


func _create_pipeline(source: String, format: int, samples: int) -> RID:
	var multisampling := RDPipelineMultisampleState.new()
	multisampling.sample_count = samples as RenderingDevice.TextureSamples
	var depth := RDPipelineDepthStencilState.new()
	var blending := RDPipelineColorBlendState.new()
	if source == DEPTH:
		depth.enable_depth_test = true
		depth.enable_depth_write = true
		depth.depth_compare_operator = RenderingDevice.COMPARE_OP_GREATER
	else:
		var over := RDPipelineColorBlendStateAttachment.new()
		over.set_as_mix()
		over.src_color_blend_factor = RenderingDevice.BLEND_FACTOR_ONE
		over.src_alpha_blend_factor = RenderingDevice.BLEND_FACTOR_ONE
		blending.attachments = [over]
	return _device.render_pipeline_create(
		_shader_of(source),
		format,
		RenderingDevice.INVALID_ID,
		RenderingDevice.RENDER_PRIMITIVE_TRIANGLES,
		RDPipelineRasterizationState.new(),
		multisampling,
		depth,
		blending
	)


func _shader_of(source: String) -> RID:
	if not _shaders.has(source):
		var stages := RDShaderSource.new()
		if source in [MARK, TO_LIGHT]:
			stages.source_compute = source
		else:
			stages.source_vertex = WHOLE_SCREEN
			stages.source_fragment = source
		_shaders[source] = _device.shader_create_from_spirv(_device.shader_compile_spirv_from_source(stages))
	return _shaders[source]


func _sampled(image: RID) -> RDUniform:
	if not _sampler:
		_sampler = _device.sampler_create(RDSamplerState.new())
	var uniform := RDUniform.new()
	uniform.uniform_type = RenderingDevice.UNIFORM_TYPE_SAMPLER_WITH_TEXTURE
	uniform.add_id(_sampler)
	uniform.add_id(image)
	return uniform
