#version 330
uniform mat4 clip_from_world;
in vec3 position;
in vec3 normal;
in vec4 finish;  // colour and metal
in vec4 marks;   // rib phase, place on the sheet of signs, owner
out vec3 point;
out vec3 smooth_normal;
out vec3 pattern;
flat out vec4 coat;
flat out float owner;

void main() {
    point = position;
    smooth_normal = normal;
    pattern = marks.xyz;
    coat = finish;
    owner = marks.w;
    gl_Position = clip_from_world * vec4(position, 1.0);
}
