# Merge into your Nav2 parameter file. docs/obstacles.md says why these differ from Nav2's defaults.
local_costmap:
  local_costmap:
    ros__parameters:
      plugins: [obstacle_layer, inflation_layer]
      obstacle_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        min_obstacle_height: -1000.0
        max_obstacle_height: 1000.0
        observation_sources: pursuit
        pursuit:
          topic: /depth/scan
          data_type: LaserScan
          marking: true
          clearing: true
          inf_is_valid: true
          min_obstacle_height: -1000.0
          max_obstacle_height: 1000.0
          obstacle_max_range: 5.0
          raytrace_max_range: 6.0
          expected_update_rate: 0.5
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer
global_costmap:
  global_costmap:
    ros__parameters:
      obstacle_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        min_obstacle_height: -1000.0
        max_obstacle_height: 1000.0
        observation_sources: pursuit
        pursuit:
          topic: /depth/scan
          data_type: LaserScan
          marking: true
          clearing: true
          inf_is_valid: true
          min_obstacle_height: -1000.0
          max_obstacle_height: 1000.0
          obstacle_max_range: 5.0
          raytrace_max_range: 6.0
