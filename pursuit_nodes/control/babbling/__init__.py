"""Learning on the robot, without labels: random saccades, judged by retinal constancy."""
