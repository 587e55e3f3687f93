package shop;

import java.util.List;
import java.util.Set;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.dao.OptimisticLockingFailureException;
import org.springframework.data.annotation.Id;
import org.springframework.data.annotation.Version;
import org.springframework.data.cassandra.core.CassandraOperations;
import org.springframework.data.cassandra.core.cql.PrimaryKeyType;
import org.springframework.data.cassandra.core.mapping.Frozen;
import org.springframework.data.cassandra.core.mapping.Indexed;
import org.springframework.data.cassandra.core.mapping.PrimaryKeyColumn;
import org.springframework.data.cassandra.core.mapping.Table;
import org.springframework.data.cassandra.core.mapping.UserDefinedType;
import org.springframework.data.cassandra.core.query.CassandraPageRequest;
import org.springframework.data.cassandra.repository.CassandraRepository;
import org.springframework.data.cassandra.repository.MapIdCassandraRepository;
import org.springframework.data.domain.Pageable;
import org.springframework.data.domain.Slice;

@UserDefinedType
record Origin(String country, int altitude) {}

@Table
record Fruit(@Id String name, @Indexed String colour, @Frozen Origin origin, Set<String> tags, @Version Long version) {}

@Table
record Sale(
    @PrimaryKeyColumn(type = PrimaryKeyType.PARTITIONED, ordinal = 0) String fruit,
    @PrimaryKeyColumn(ordinal = 1) int number) {}

interface Fruits extends CassandraRepository<Fruit, String> {
  List<Fruit> findByColour(String colour);
}

interface Sales extends MapIdCassandraRepository<Sale> {
  Slice<Sale> findByFruit(String fruit, Pageable page);

  long countByFruitAndNumberGreaterThan(String fruit, int number);
}

/** An ordinary Spring Boot application, which knows nothing of ringlab. It prints what it finds. */
@SpringBootApplication
public class Shop {
  public static void main(String[] arguments) {
    try (var context = SpringApplication.run(Shop.class, arguments)) {
      var fruits = context.getBean(Fruits.class);
      var plum = fruits.save(new Fruit("plum", "blue", new Origin("Serbia", 300), Set.of("sweet"), null));
      System.out.println("saved " + fruits.findById("plum").orElseThrow());
      fruits.save(new Fruit("plum", "red", plum.origin(), plum.tags(), plum.version()));
      try {
        fruits.save(plum);
      } catch (OptimisticLockingFailureException stale) {
        System.out.println("stale save refused");
      }
      System.out.println("indexed " + fruits.findByColour("red").size() + " " + fruits.findByColour("blue").size());

      var batch = context.getBean(CassandraOperations.class).batchOps();
      for (int number = 0; number < 25; number++) batch.insert(new Sale("plum", number));
      batch.execute();
      var sales = context.getBean(Sales.class);
      var page = sales.findByFruit("plum", CassandraPageRequest.first(10));
      for (; page.hasNext(); page = sales.findByFruit("plum", page.nextPageable())) {
        System.out.println("page " + page.getNumberOfElements());
      }
      System.out.println("last page " + page.getNumberOfElements());
      System.out.println("counted " + sales.countByFruitAndNumberGreaterThan("plum", 19));
      sales.deleteAll();
      System.out.println("truncated " + sales.count());
    }
  }
}
