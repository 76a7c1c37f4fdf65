# The 77° lens that watches one corner, as ROS camera_info.
image_width: 1280
image_height: 720
camera_name: corner-lens
camera_matrix: {rows: 3, cols: 3, data: [800, 0, 645, 0, 800, 368, 0, 0, 1]}
distortion_model: plumb_bob
distortion_coefficients: {rows: 1, cols: 5, data: [-0.08, 0.03, 0.0004, -0.0003, 0]}
