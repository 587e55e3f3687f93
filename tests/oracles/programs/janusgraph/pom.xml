<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>ringlab</groupId>
  <artifactId>janusgraph</artifactId>
  <version>0</version>
  <packaging>pom</packaging>
  <build>
    <directory>build</directory>
  </build>
  <dependencies>
    <dependency>
      <groupId>org.janusgraph</groupId>
      <artifactId>janusgraph-cql</artifactId>
      <version>1.1.0</version>
    </dependency>
  </dependencies>
</project>
