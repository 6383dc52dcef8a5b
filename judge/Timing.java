import java.io.FileInputStream;
import java.util.Map;
import java.util.Properties;
import java.util.stream.Collectors;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hive.serde2.lazy.LazyArray;
import org.apache.hadoop.hive.serde2.lazy.LazyMap;
import org.apache.hadoop.hive.serde2.lazy.LazyPrimitive;
import org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe;
import org.apache.hadoop.hive.serde2.lazy.LazyStruct;
import org.apache.hadoop.hive.serde2.typeinfo.StructTypeInfo;
import org.apache.hadoop.hive.serde2.typeinfo.TypeInfo;
import org.apache.hadoop.hive.serde2.typeinfo.TypeInfoUtils;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.util.LineReader;

/**
 * Times Hive's LazySimpleSerDe on one thread, touching every value and building nothing. It takes
 * a file and its struct type, and prints the rows and the seconds of the best of three passes.
 */
public final class Timing {
  private static long touched;

  public static void main(String[] arguments) throws Exception {
    org.apache.log4j.Logger.getRootLogger().setLevel(org.apache.log4j.Level.OFF);
    var type = (StructTypeInfo) TypeInfoUtils.getTypeInfoFromTypeString(arguments[1]);
    var table = new Properties();
    table.setProperty("columns", String.join(",", type.getAllStructFieldNames()));
    table.setProperty("columns.types",
        type.getAllStructFieldTypeInfos().stream().map(TypeInfo::getTypeName).collect(Collectors.joining(":")));
    var serde = new LazySimpleSerDe();
    serde.initialize(new Configuration(false), table, null);
    long best = Long.MAX_VALUE, rows = 0;
    for (int pass = 0; pass < 3; pass++) {
      long start = System.nanoTime();
      try (var lines = new LineReader(new FileInputStream(arguments[0]), 1 << 16)) {
        var line = new Text();
        for (rows = 0; lines.readLine(line) > 0; rows++) {
          touch(serde.deserialize(line));
        }
      }
      best = Math.min(best, System.nanoTime() - start);
    }
    System.out.println(rows + " " + best / 1e9 + " " + touched);
  }

  private static void touch(Object value) {
    if (value instanceof LazyPrimitive<?, ?> primitive) {
      touched += primitive.getWritableObject() == null ? 0 : 1;
    } else if (value instanceof LazyStruct struct) {
      struct.getFieldsAsList().forEach(Timing::touch);
    } else if (value instanceof LazyArray array) {
      array.getList().forEach(Timing::touch);
    } else if (value instanceof LazyMap map) {
      for (Map.Entry<Object, Object> entry : map.getMap().entrySet()) {
        touch(entry.getKey());
        touch(entry.getValue());
      }
    }
  }
}
