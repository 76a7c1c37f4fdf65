uniform mat4 clip_from_part;
in vec3 position;
in vec3 normal;
in float surface;
out vec3 point;
flat out vec3 face_normal;
flat out float face_surface;

void main() {
    point = position;
    face_normal = normal;
    face_surface = surface;
    gl_Position = clip_from_part * vec4(position, 1.0);
}
