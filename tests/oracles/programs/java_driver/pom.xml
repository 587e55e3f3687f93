<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <!-- The driver's own parent gives the versions of what its tests need. -->
  <parent>
    <groupId>com.datastax.cassandra</groupId>
    <artifactId>cassandra-driver-parent</artifactId>
    <version>3.11.5</version>
    <relativePath/>
  </parent>
  <groupId>ringlab</groupId>
  <artifactId>java-driver-tests</artifactId>
  <packaging>pom</packaging>
  <build>
    <directory>build</directory>
  </build>
  <dependencies>
    <dependency><groupId>com.datastax.cassandra</groupId><artifactId>cassandra-driver-core</artifactId><version>3.11.5</version></dependency>
    <dependency><groupId>com.datastax.cassandra</groupId><artifactId>cassandra-driver-core</artifactId><version>3.11.5</version><classifier>tests</classifier></dependency>
    <dependency><groupId>org.testng</groupId><artifactId>testng</artifactId></dependency>
    <dependency><groupId>org.assertj</groupId><artifactId>assertj-core</artifactId></dependency>
    <dependency><groupId>org.mockito</groupId><artifactId>mockito-all</artifactId></dependency>
    <dependency><groupId>org.scassandra</groupId><artifactId>java-client</artifactId></dependency>
    <dependency><groupId>org.apache.commons</groupId><artifactId>commons-exec</artifactId></dependency>
    <dependency><groupId>log4j</groupId><artifactId>log4j</artifactId></dependency>
    <dependency><groupId>org.slf4j</groupId><artifactId>slf4j-log4j12</artifactId></dependency>
  </dependencies>
</project>
