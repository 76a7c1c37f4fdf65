# The 98° lens that watches a whole end, as ROS camera_info.
image_width: 1280
image_height: 720
camera_name: end-lens
camera_matrix: {rows: 3, cols: 3, data: [560, 0, 643, 0, 560, 368, 0, 0, 1]}
distortion_model: plumb_bob
distortion_coefficients: {rows: 1, cols: 5, data: [-0.05, 0.02, 0, 0.0003, 0]}
