<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>ringlab</groupId>
  <artifactId>tour</artifactId>
  <version>0</version>
  <packaging>pom</packaging>
  <build>
    <directory>build</directory>
  </build>
  <dependencies>
    <dependency>
      <groupId>org.apache.cassandra</groupId>
      <artifactId>java-driver-core</artifactId>
      <version>4.19.4</version>
    </dependency>
  </dependencies>
</project>
