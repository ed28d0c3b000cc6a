public class Subject {
    static int x;

    static int slowly() throws InterruptedException {
        Thread.sleep(1000);
        return 6 * 7;
    }

    public static void main(String[] arguments) throws InterruptedException {
        Thread.sleep(600_000);
    }
}
