// A depth map says how a depth buffer stores depths along the camera's axis. With d as it is stored, nothing
// is there if d is map.x. Otherwise the depth, or under perspective its inverse, is map.y + map.z * (d -
// map.x). map.w is 1 if the projection is orthographic.

// Splats that cover less of a pixel than this leave its depth empty.
const float kLeastCoverage = 0.5;

float storedDepthOf(vec4 map, float depth) {
    return clamp(map.x + ((map.w != 0 ? depth : 1 / depth) - map.y) / map.z, 0, 1);
}

// The result is 0 where nothing is there.
float depthStoredAs(vec4 map, float stored) {
    float mapped = max(map.y + map.z * (stored - map.x), 1e-30);
    return stored == map.x ? 0 : map.w != 0 ? mapped : 1 / mapped;
}
