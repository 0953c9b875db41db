// A colour with a line at every metre, so that bare boxes show their size and speed.
shader_type spatial;

uniform vec3 colour : source_color;
uniform vec3 line_colour : source_color;

varying vec3 world_position;
varying vec3 world_normal;

void vertex() {
	world_position = (MODEL_MATRIX * vec4(VERTEX, 1.0)).xyz;
	world_normal = mat3(MODEL_MATRIX) * NORMAL;
}

void fragment() {
	vec3 pixel = fwidth(world_position) + 0.0001;
	vec3 to_line = abs(fract(world_position + 0.5) - 0.5);
	vec3 lines = (1.0 - smoothstep(vec3(0.01), 0.01 + pixel, to_line)) * min(vec3(1.0), 0.04 / pixel);
	lines *= step(abs(world_normal), vec3(0.7));
	ALBEDO = mix(colour, line_colour, max(lines.x, max(lines.y, lines.z)));
	ROUGHNESS = 0.8;
}
