import org.apache.tinkerpop.gremlin.structure.Vertex;
import org.janusgraph.core.JanusGraphFactory;

/** Keeps a small graph with JanusGraph's default settings, and prints what it finds. */
public class Orchard {
  public static void main(String[] arguments) {
    var settings = JanusGraphFactory.build().set("storage.backend", "cql").set("storage.port", arguments[0]);
    try (var graph = settings.open()) {
      var schema = graph.openManagement();
      var name = schema.makePropertyKey("name").dataType(String.class).make();
      schema.buildIndex("byName", Vertex.class).addKey(name).buildCompositeIndex();
      schema.commit();
      var tree = graph.addVertex("name", "tree");
      for (var fruit : new String[] {"plum", "pear"}) tree.addEdge("bears", graph.addVertex("name", fruit));
      graph.tx().commit();
      var g = graph.traversal();
      System.out.println(g.V().has("name", "tree").out("bears").values("name").order().toList());
      g.V().has("name", "pear").drop().iterate();
      graph.tx().commit();
      System.out.println(g.V().count().next());
      graph.tx().rollback();
    }
    System.exit(0);
  }
}
