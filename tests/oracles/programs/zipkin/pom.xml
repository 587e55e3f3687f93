<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>ringlab</groupId>
  <artifactId>zipkin</artifactId>
  <version>0</version>
  <packaging>pom</packaging>
  <build>
    <directory>build</directory>
  </build>
  <dependencies>
    <dependency>
      <groupId>io.zipkin.zipkin2</groupId>
      <artifactId>zipkin-storage-cassandra</artifactId>
      <version>3.5.1</version>
    </dependency>
  </dependencies>
</project>
