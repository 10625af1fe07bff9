<?xml version="1.0"?>
<?xml-model href="http://download.ros.org/schema/package_format3.xsd" schematypens="http://www.w3.org/2001/XMLSchema"?>
<package format="3">
  <name>pursuit_nodes</name>
  <version>0.1.0</version>
  <description>Follow a target with a pan-tilt head or a drone, and measure depth from motion, from one camera.</description>
  <maintainer email="maintainers@example.org">pursuit_nodes maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>rclpy</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
